/* Work that no build waits for. */
#pragma once

#include "base/cancel.h"

enum { BACKGROUND_NICENESS = 19 };

typedef struct Background Background;

/* With a `waiter`, the process finishes the work before it ends, unless that token is cancelled.
 * With NULL the work is abandoned at the end. */
Background *background_new(Cancel *waiter);
void background_free(Background *background);
/* Work that is waited for keeps its priority, or a busy machine would starve it. */
int background_niceness(const Background *background);

/* `work` owns `data`, and is called even after cancellation so that it can free it. */
void background_add(Background *background, void (*work)(gpointer data, Cancel *cancel),
                    gpointer data);
