/* Splits a program's stdout into its output and its frames. libc only: the node agent uses this
 * too. */
#pragma once

#include "wire/frames.h"

typedef struct PartialFrame PartialFrame;

typedef struct {
    char marker[FRAME_MARKER_SIZE];
    void (*on_output)(const char *bytes, size_t size, void *data);
    void (*on_frame)(FrameType type, const char *payload, size_t size, void *data);
    void *data;
    PartialFrame *partial; /* the frames whose last piece is still to come */
} FrameReader;

/* Calls the callbacks and returns the number of bytes consumed. The rest may be an incomplete
 * piece, so pass it again with more data. */
size_t frame_reader_scan(FrameReader *reader, const char *bytes, size_t size);
/* Takes what was left unused when the stream ended, and drops the frames that were cut short. */
void frame_reader_finish(FrameReader *reader, const char *bytes, size_t size);
