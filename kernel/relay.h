/* Sends one cell's output and input requests to the clients, at a pace that they can take. */
#pragma once

#include "base/cancel.h"
#include "cucell/events.h"
#include "kernel/channels.h"

typedef struct Relay Relay;

/* The arguments must outlive the relay. Once `cancel` is requested it waits for no reader. */
Relay *relay_new(Channels *channels, const Message *request, const Cancel *cancel);
/* Sends what is left, and frees. The sink must be out of use. */
void relay_finish(Relay *relay);

/* For the engine's thread. */
EventSink relay_sink(Relay *relay);

/* TRUE once for each input request that has been sent. */
gboolean relay_accept_input(Relay *relay);
