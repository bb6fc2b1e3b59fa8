/*
 * The protocol between the engine and cucell-node-agent. The agent's one argument is the path of
 * its "order" file: an AgentOrder, then the working folder and the argv, each ending in a NUL. The
 * agent answers with frames (see frames.h) in the program's output.
 */
#pragma once

#include "wire/frames.h"

#define AGENT_ORDER "order"

typedef struct {
    char marker[FRAME_MARKER_SIZE];
    int64_t memory_limit; /* 0 for none */
} AgentOrder;

/*
 * The frame types that the agent sends besides FRAME_STARTED and FRAME_INPUT_WANTED. Each payload
 * is one short word, so it survives a launcher that labels lines or passes them through a terminal.
 */
enum {
    AGENT_ENDED = 64,  /* the program's wait status, in decimal */
    AGENT_OVER_MEMORY, /* no payload */
    AGENT_FILE,        /* the name of a file beside the order that holds one whole frame */
};
