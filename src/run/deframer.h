/* Takes the runtime's frames out of a program's stdout. No I/O. */
#pragma once

#include <glib.h>

#include "runtime/frames.h"

typedef struct {
    char marker[FRAME_MARKER_SIZE];
    void (*on_output)(const char *bytes, gsize size, gpointer data);
    void (*on_frame)(FrameType type, const char *payload, gsize size, gpointer data);
    gpointer data;
    GByteArray *held; /* what may be the start of a frame */
} Deframer;

void deframer_make_marker(char marker[FRAME_MARKER_SIZE]);
void deframer_feed(Deframer *deframer, const char *bytes, gsize size);
/* Passes on output that was held back, drops a frame that was cut short, and frees. */
void deframer_finish(Deframer *deframer);
