/* Sends one cell's output and input requests to the clients, at a pace that they can take. */
#pragma once

#include "base/cancel.h"
#include "cucell/events.h"
#include "kernel/channels.h"

typedef struct Publisher Publisher;

/* The arguments must outlive the publisher. Once `cancel` is requested it waits for no reader. */
Publisher *publisher_new(Channels *channels, const Message *request, const Cancel *cancel);
/* Sends what is left, and frees. The sink must be out of use. */
void publisher_finish(Publisher *publisher);

/* For the engine's thread. */
EventSink publisher_sink(Publisher *publisher);

/* TRUE once for each input request that has been sent. */
gboolean publisher_accept_input(Publisher *publisher);
