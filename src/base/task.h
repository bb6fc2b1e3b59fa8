/* Small tools for work on several threads. */
#pragma once

#include "base/cancel.h"
#include "base/hash.h"

/* Calls `work` on each of `count` items of `size` bytes, at most `limit` at once, and waits. */
void parallel_each(void (*work)(gpointer item), gpointer items, gsize count, gsize size,
                   guint limit);

/* The right to produce the thing named by a key. A second thread that wants it waits, and then
 * finds it made. NULL when cancelled while waiting. */
typedef struct Claim Claim;
Claim *claim_take(Hash key, const Cancel *cancel);
void claim_release(Claim *claim);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Claim, claim_release)
