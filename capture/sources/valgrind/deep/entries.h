/* Goes through a thread's log. */
#pragma once

#include "capture/sources/valgrind/deep/log.h"

typedef struct {
    const DeepLog *log;
    uint32_t chunk, done, count;
} EntryReader;

static inline EntryReader entries_of(const DeepLog *log, const DeepThread *thread) {
    return (EntryReader){log, thread->first_chunk, .count = thread->entry_count};
}

/* NULL at the end. */
static inline const Entry *next_entry(EntryReader *reader) {
    if (reader->done == reader->count)
        return NULL;
    if (reader->done > 0 && reader->done % CHUNK_ENTRIES == 0)
        reader->chunk = reader->log->chunks[reader->chunk].next;
    return &reader->log->chunks[reader->chunk].entries[reader->done++ % CHUNK_ENTRIES];
}

#define FOR_EACH_DEEP_THREAD(thread, log)                                                          \
    for (const DeepThread *(thread) = &(log)->threads[1];                                          \
         (thread) <= &(log)->threads[(log)->thread_count]; (thread)++)
