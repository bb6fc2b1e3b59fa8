/* What the engine and cucell-node-agent say to each other.
 *
 * The node agent's one argument is the path of the order: a AgentOrder, then the working folder and
 * the argv, each ending in a NUL. It answers in frames, among the program's output. */
#pragma once

#include "wire/frames.h"

#define AGENT_ORDER "order"

typedef struct {
    char marker[FRAME_MARKER_SIZE];
    int64_t memory_limit; /* 0 for none */
} AgentOrder;

/* Beside FRAME_STARTED and FRAME_INPUT_WANTED. Their payloads are one short word, which survives a
 * launcher that labels lines or passes them through a terminal. */
enum {
    AGENT_ENDED = 64,  /* the program's wait status, in decimal */
    AGENT_OVER_MEMORY, /* no payload */
    AGENT_FILE,        /* the name of a file beside the order that holds one whole frame */
};
