/* What `cucell run` and its server say to each other. Each body is a GVariant. */
#pragma once

typedef enum {
    MESSAGE_NONE, /* the other side has gone */

    /* From the server. */
    MESSAGE_READY, /* with its circumstances (cli/server.h); exits if no order follows */
    MESSAGE_STDOUT,
    MESSAGE_STDERR,
    MESSAGE_DISPLAY,
    MESSAGE_INPUT_WANTED,
    MESSAGE_DONE,

    /* From the command, which first passes its stdin descriptor in a one-byte packet. */
    MESSAGE_ORDER,
    MESSAGE_LINE,
    MESSAGE_INTERRUPT,
} MessageKind;

#define ORDER_FORMAT "(^aay^ay^ay^aay)" /* arguments, code, folder, environment */
#define DISPLAY_FORMAT "(^ay^aybb)"     /* text, id, is_update, is_status */
#define LINE_FORMAT "(b^ay)"            /* FALSE at the end of input, the line */
#define DONE_FORMAT "(i^ay)"            /* the ErrorKind or NO_ERROR, its message */
enum { NO_ERROR = -1 };
