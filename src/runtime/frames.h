/* Sends frames to the engine, in order with the program's output. */
#pragma once

#include "wire/frames.h"

/* Call before the program starts, since it may redirect its stdout. */
void frames_open(void);

typedef struct {
    const void *data;
    size_t size;
} FramePart;

/* Writes one frame, whose payload is the parts joined. Safe on any thread. */
void frame_send(FrameType type, const FramePart *parts, size_t count);
