/* What the kernel does with each kind of message. */
#pragma once

#include "kernel/executor.h"

typedef struct {
    Engine *engine;
    Channels *channels;
    Executor *executor;
    History history;
    gboolean is_stopping;
} Kernel;

/* A MessageHandler whose data is the Kernel. */
void handle_message(Channel channel, Message *message, gpointer data);
