/* Enters what the tracer found in the library's tables, so that it is named and replayed like the
 * rest. Each returns 0 if a table is full. */
#pragma once

#include "capture/sources/deep/census.h"
#include "capture/sources/preload/shared.h"

typedef struct {
    const DeepLog *log;
    Shared *shared;
    uint32_t modules[MOST_MODULES],
        sites[MOST_DEEP_SITES]; /* from the log's numbers to the library's */
    NumberMap word_numbers, origin_numbers;
    ARRAY(uint32_t) words, origins;
    bool has_failed; /* for lack of memory */
} Tables;

uint32_t tables_site(Tables *tables, uint32_t site);
uint32_t tables_lock(Tables *tables, HiddenLock *lock, double step_ns);
uint32_t tables_line(Tables *tables, LineUse *use, uint32_t line);
uint32_t tables_word(Tables *tables, const Entry *entry);
void tables_free(Tables *tables);
