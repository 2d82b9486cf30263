/* Makes the history's objects for what the tracer found. Their places go in the library's tables,
 * to be named with the rest. Each returns 0 if there is no room. */
#pragma once

#include "capture/history/history.h"
#include "capture/sources/preload/shared.h"
#include "capture/sources/valgrind/deep/census.h"

typedef struct {
    const DeepLog *log;
    Shared *shared;
    History *history;
    uint32_t modules[MOST_MODULES],
        sites[MOST_DEEP_SITES]; /* from the log's numbers to the library's */
    NumberMap word_numbers, origin_numbers;
    ARRAY(uint32_t) words, origins;
} Tables;

uint32_t tables_site(Tables *tables, uint32_t site);
uint32_t tables_lock(Tables *tables, HiddenLock *lock, double step_ns);
uint32_t tables_line(Tables *tables, LineUse *use, uint32_t line);
uint32_t tables_word(Tables *tables, const Entry *entry);
void tables_free(Tables *tables);
