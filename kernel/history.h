/* The latest cells that this kernel ran. */
#pragma once

#include "kernel/json.h"

typedef struct {
    GQueue entries;
    gsize size;
} History;

void history_clear(History *history);
void history_add(History *history, int execution_count, const char *code);
/* The entries that the content of a history_request asks for, oldest first. */
json_t *history_query(const History *history, const json_t *query);
