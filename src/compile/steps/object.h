/* What a program's objects define and use. */
#pragma once

#include <glib.h>

typedef struct {
    gboolean has_main;
    /* It forks, sets variables, replaces malloc or the like, so a warm process could differ. */
    gboolean needs_own_process;
    gboolean needs_device_link;
} Traits;

void traits_add_object(Traits *traits, GBytes *elf);
