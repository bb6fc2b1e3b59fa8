/* What `cucell run` and its server say to each other. Each body is a GVariant. */
#pragma once

typedef enum {
    MESSAGE_NONE, /* the other side has gone */

    /* From the server. */
    MESSAGE_READY, /* with the hash of its circumstances. With no order in answer, it ends. */
    MESSAGE_STDOUT,
    MESSAGE_STDERR,
    MESSAGE_DISPLAY,
    MESSAGE_INPUT_WANTED,
    MESSAGE_DONE,

    /* From the command. Its stdin goes first, in a packet of one byte. */
    MESSAGE_ORDER,
    MESSAGE_LINE,
    MESSAGE_INTERRUPT,
} MessageKind;

#define ORDER_FORMAT "(^aay^ay^ay^aay)" /* arguments, code, folder, environment */
#define DISPLAY_FORMAT "(^ay^aybb)"     /* text, id, is_update, is_status */
#define LINE_FORMAT "(b^ay)"            /* FALSE at the end of input, the line */
#define DONE_FORMAT "(i^ay)"            /* the ErrorKind or NO_ERROR, its message */
enum { NO_ERROR = -1 };
