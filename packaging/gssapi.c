/* Stands for all of GSSAPI in a static link. See static.mk. */
#include <glib.h>

void gssapi_is_left_out(void)
{
    g_error("This build of cucell has no GSSAPI.");
}
