/* Turns what a program sends through <cucell/display.h> into displays. */
#pragma once

#include "cucell/events.h"

/* The displays of one run. */
typedef struct Pictures Pictures;

Pictures *pictures_new(void);
void pictures_free(Pictures *pictures);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pictures, pictures_free)

/* Shows one FRAME_DISPLAY payload, which may be any bytes at any alignment. */
void pictures_show(Pictures *pictures, const void *payload, gsize size, EventSink sink);
