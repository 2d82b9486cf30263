/* The critical sections of the mutexes that go with a condition variable, and the passes that find
 * what a program has built from them. */
#pragma once

#include "capture/patterns/passes.h"

/* From an acquisition to its release, with any waits for a condition between them. */
typedef struct {
    Event *first, *last; /* acquisitions: the one that opens it, and the one after its last wait */
    Event *end;          /* just after its release, or after the start of a wait that never ends */
    Event *signal;       /* of one of the mutex's conditions, in it or just after it; or NULL */
    uint32_t thread, routine;
    uint32_t mutex, site;
    uint32_t condition; /* that it waits for, or 0 */
    bool is_at_queue;   /* as one of the like threads that take from it */
    bool is_fed;        /* other threads push to that queue */
    bool is_at_barrier;
} CriticalSection;

typedef ARRAY(CriticalSection) CriticalSections;

/* A run of sections that have something in common. */
typedef struct {
    CriticalSection *first, *end;
} SectionRun;

typedef enum { BY_MUTEX, BY_SITE, BY_ROUTINE } Grouping; /* each within the one before */

/* The caller frees them. */
CriticalSections sections_find(History *history);

/* Groups them, in the order of time within each group, and visits each. */
void sections_visit(CriticalSections *sections, Grouping grouping,
                    void (*visit)(void *context, SectionRun span), void *context);

static inline bool section_is_whole(const CriticalSection *section) {
    return section->end[-1].type == EVENT_RELEASE;
}

void find_flag_locks(History *history, CriticalSections *sections);
void find_gatherings(History *history, CriticalSections *sections);
void find_queues(History *history, CriticalSections *sections);
void measure_peer_waits(History *history, CriticalSections *sections);
void link_queues(History *history, CriticalSections *sections);
void resolve_refusals(History *history, CriticalSections *sections);
