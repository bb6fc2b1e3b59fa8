/* What the engine tells its front end while a cell runs. */
#pragma once

#include <glib.h>

/* One thing to show, in each form that it has. Only `text` is required. */
typedef struct {
    const char *text; /* may hold ANSI colours */
    const char *html;
    const char *markdown;
    GBytes *image;
    const char *image_type; /* such as "image/png" */
    int image_width;        /* in CSS pixels; 0 for the image's own size */
    const char *id;         /* lets a later display of this cell replace this one */
    gboolean is_update;
    gboolean is_status; /* a temporary progress line; an update with empty text removes it */
} Display;

typedef enum {
    EVENT_STDOUT,
    EVENT_STDERR,
    EVENT_DISPLAY,
    EVENT_INPUT_WANTED, /* answer with engine_send_input() */
} EventType;

/* Everything in an event is borrowed for the call. */
typedef struct {
    EventType type;
    const char *bytes; /* a stream's raw bytes: not always UTF-8, and cut anywhere */
    gsize size;
    const Display *display;
} Event;

/*
 * A callback for events, run on the thread that called engine_execute(). While it blocks, the
 * program's output is not read.
 */
typedef struct {
    void (*receive)(const Event *event, gpointer data);
    gpointer data;
} EventSink;
