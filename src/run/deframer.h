/* Takes the runtime's frames out of a program's stdout. No I/O. */
#pragma once

#include <glib.h>

#include "wire/frame_reader.h"

typedef struct {
    FrameReader reader;
    GByteArray *held; /* what may be the start of a frame */
} Deframer;

void deframer_make_marker(char marker[FRAME_MARKER_SIZE]);
void deframer_feed(Deframer *deframer, const char *bytes, gsize size);
/* Passes on output that was held back, drops a frame that was cut short, and frees. */
void deframer_finish(Deframer *deframer);
