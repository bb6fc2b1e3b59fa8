/* Checks the set-up by using it. */
#pragma once

#include <glib.h>

/* Appends what was found, and each problem with its fix. FALSE when there is any problem. */
gboolean doctor_examine(GString *text);
