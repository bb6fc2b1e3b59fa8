/* The kernel's five sockets. Only the main loop's thread may use them. */
#pragma once

#include "kernel/connection.h"
#include "kernel/wire.h"

typedef struct Channels Channels;

/* Gets each well-formed, signed and new message of shell, control and stdin. */
typedef void (*MessageHandler)(Channel channel, Message *message, gpointer data);

Channels *channels_open(const char *connection_file, MessageHandler handler, gpointer data,
                        GError **error);
/* Gives unsent messages a moment to leave. */
void channels_close(Channels *channels);

/* These three steal `content`. The first is FALSE when a stdin socket is not connected. */
gboolean channels_send(Channels *channels, Channel channel, const char *type,
                       const Message *request, json_t *content);
void channels_reply(Channels *channels, Channel channel, const Message *request, json_t *content);
void channels_publish(Channels *channels, const char *type, const Message *parent, json_t *content);
void channels_publish_status(Channels *channels, const Message *parent, const char *state);

/* How the slowest subscriber is doing. Nothing published is ever dropped, so those who publish
 * much must look at this. */
typedef enum { READERS_KEEP_UP, READERS_BEHIND, READERS_STALLED } Readers;

Readers channels_readers(Channels *channels);
/* About what an unsent message holds in memory beside its content. */
enum { MESSAGE_OVERHEAD = 1 << 10 };

/* The content of a reply that reports `error`. */
json_t *error_content(const GError *error);
