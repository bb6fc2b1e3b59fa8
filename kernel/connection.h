/* The connection file, and the sockets that it describes. */
#pragma once

#include "kernel/json.h"
#include "kernel/signer.h"

typedef enum {
    CHANNEL_SHELL,
    CHANNEL_CONTROL,
    CHANNEL_STDIN,
    CHANNEL_IOPUB,
    CHANNEL_HEARTBEAT,
    CHANNEL_COUNT,
} Channel;

json_t *connection_read(const char *path, GError **error);
Signer *connection_signer(const json_t *connection, GError **error);
/* A bound ZeroMQ socket, or NULL. */
void *connection_bind(const json_t *connection, void *context, Channel channel, GError **error);
