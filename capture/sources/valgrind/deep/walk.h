/* Goes through a thread's log, and says what of it is in the sample. */
#pragma once

#include "capture/sources/valgrind/deep/verdicts.h"

typedef struct {
    const Entry *entry;
    uint64_t steps, kernel_steps; /* of the sample, since the last entry */
    uint32_t site;                /* where the thread last was */
    HiddenLock *lock;             /* that it takes or gives back; or NULL */
    bool is_reader;
    bool is_long; /* it begins a hold that is shortened */
    bool is_sampled;
} Stride;

typedef void StrideVisitor(void *context, const Stride *stride);

/* Returns false if memory runs out. */
bool walk_thread(const Verdicts *verdicts, const DeepThread *thread, uint32_t shift,
                 StrideVisitor *visit, void *context);

/* What it does to a line, if it is in the sample and no part of a lock; else EVENT_WORK. */
EventType access_in(const Verdicts *verdicts, const Stride *stride);
