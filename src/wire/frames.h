/* How a program's runtime sends the engine something in order with its output: a frame inside its
 * stdout, which passes through any launcher. The engine takes frames out of the stream. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A frame starts with a marker that is random for each run, so no output is mistaken for one. */
enum { FRAME_MARKER_SIZE = 16, FRAME_MAX_PAYLOAD = 64 << 20 };

typedef enum {
    FRAME_STARTED,
    FRAME_INPUT_WANTED,
    FRAME_SIGNALLED, /* the exit code that follows is 128 plus a signal */
    FRAME_DISPLAY,
    FRAME_ACTIVITY,
} FrameType;

typedef struct {
    char marker[FRAME_MARKER_SIZE];
    uint32_t type;
    uint32_t size;
} FrameHeader;
