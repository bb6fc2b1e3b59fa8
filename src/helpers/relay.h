/* What the engine and cucell-relay say to each other.
 *
 * The relay's one argument is the path of the order: a RelayOrder, then the working folder and the
 * argv, each ending in a NUL. It answers in frames, among the program's output. */
#pragma once

#include "runtime/frames.h"

#define RELAY_ORDER "order"

typedef struct {
    char marker[FRAME_MARKER_SIZE];
    int64_t memory_limit; /* 0 for none */
} RelayOrder;

/* Beside FRAME_STARTED and FRAME_INPUT_WANTED. Their payloads are one short word, which survives a
 * launcher that labels lines or passes them through a terminal. */
enum {
    RELAY_ENDED = 64,  /* the program's wait status, in decimal */
    RELAY_OVER_MEMORY, /* no payload */
    RELAY_FILE,        /* the name of a file beside the order that holds one whole frame */
};
