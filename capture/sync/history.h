/* A finished recording, on its way to becoming a trace. Each pass leaves its findings in the
 * events' flags, or in the lists here. */
#pragma once

#include "base/memory.h"
#include "capture/preload/shared.h"

enum {
    FLAG_DROPPED = FLAG_FIRST_FREE,
    FLAG_NOWAIT = FLAG_FIRST_FREE << 1, /* an acquisition that could deadlock the replay */
    FLAG_NEVER_RELEASED = FLAG_FIRST_FREE << 2,
};

/* A signal that woke a thread. The wait's own event gets the signaller as its object. */
typedef struct {
    uint32_t serial, woken;
} Wake;

typedef struct {
    uint32_t user; /* the one thread that took it, or SEVERAL_USERS */
    uint32_t first_value;
    uint8_t type;
} ObjectFacts;

#define SEVERAL_USERS UINT32_MAX

typedef struct {
    Shared *shared;
    uint32_t log_count, object_count; /* with entry 0 */
    uint64_t *event_counts;           /* by log; threads that still run may have more by now */
    ObjectFacts *objects;
    ARRAY(Wake) wakes; /* in order of serial */
    uint64_t acquisitions, nowait_acquisitions;
    Arena arena;
} Recording;

typedef struct {
    Shared *shared;
    uint32_t chunk, position;
    uint64_t left;
} EventCursor;

static inline EventCursor events_of(const Recording *recording, uint32_t log) {
    Shared *shared = recording->shared;
    return (EventCursor){shared, shared->logs[log].first_chunk, 0, recording->event_counts[log]};
}

/* Returns NULL after the last. */
static inline Event *next_event(EventCursor *cursor) {
    if (cursor->left == 0)
        return NULL;
    if (cursor->position == CHUNK_EVENTS) {
        cursor->chunk = cursor->shared->chunks[cursor->chunk].next;
        cursor->position = 0;
    }
    cursor->left--;
    return &cursor->shared->chunks[cursor->chunk].events[cursor->position++];
}

#define FOR_EACH_EVENT(event, recording, log)                                                      \
    for (EventCursor cursor = events_of(recording, log); ((event) = next_event(&cursor));)

/* The passes, in order. They return false if memory runs out. */
bool resolve_dependencies(Recording *recording);
bool resolve_holds(Recording *recording);
