/* Any bytes as a display's payload. */
#include "draw/pictures.h"
#include "tests/unit/shown.h"

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    g_autoptr(Pictures) pictures = pictures_new();
    shown_reset();
    pictures_show(pictures, data, size, shown_sink);
    g_assert_cmpuint(shown_displays->len, >, 0);
    return 0;
}
