/* Work that nobody waits for. */
#pragma once

#include "base/cancel.h"

enum { BACKGROUND_NICENESS = 19 };

typedef struct Background Background;

Background *background_new(void);
/* Waits for all the work, after cancelling it if asked to. */
void background_free(Background *background, gboolean abandon);

/* `work` owns `data`, and is called even after cancellation so that it can free it. */
void background_add(Background *background, void (*work)(gpointer data, Cancel *cancel),
                    gpointer data);
