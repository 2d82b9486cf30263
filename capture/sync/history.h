/* What a program's threads did, whichever back end saw it, on its way to becoming a trace.
 *
 * A back end adds threads, objects and events. history_resolve then works out who woke whom and
 * which holds are safe to replay, and statements.h writes that down. Threads and objects are
 * numbered from 1, and 0 stands for none. */
#pragma once

#include "base/number_map.h"
#include "capture/sync/event.h"

typedef struct {
    const char *name;
    ARRAY(Event) events;
    bool is_spawned; /* another thread's events start it */
} HistoryThread;

#define SEVERAL_USERS UINT32_MAX

typedef struct {
    uint64_t address;
    ObjectType type;
    uint32_t origin;    /* for its name */
    uint32_t count;     /* a barrier's size; a semaphore's value when it was made */
    bool is_first_life; /* at its address */
    /* Resolving sets these. */
    uint32_t user; /* the one thread that took the lock, or SEVERAL_USERS */
    uint64_t acquisitions, held_work;
    uint32_t first_value; /* the posts that a replay starts with */
    bool is_handed_over;  /* a lock that one thread takes and another releases */
    const char *row;      /* once the locks are named */
    const char *name;     /* in the trace, once the locks are declared */
} SyncObject;

/* A signal or a send that a thread waited for. A wait's own event gets the signaller as its object.
 */
typedef struct {
    uint32_t serial, woken;
} Wake;

typedef struct {
    ARRAY(HistoryThread) threads;
    ARRAY(SyncObject) objects;
    NumberMap places;       /* addresses, those of cache lines apart */
    ARRAY(uint32_t) living; /* by place: the object that is there now, or 0 */

    bool starts_late; /* the program was already running */

    ARRAY(Wake) wakes; /* in order of serial number */
    uint64_t acquisitions, nowait_acquisitions;
    Arena arena;
    bool has_failed; /* for lack of memory. Adding to it then does nothing, and gives 0 */
} History;

void history_init(History *history);
void history_free(History *history);

/* Makes sure that the thread, and all with lower numbers, exist. */
void history_add_thread(History *history, uint32_t thread, const char *name);
void history_add_event(History *history, uint32_t thread, Event event);

/* An object's identity is its life, from history_new_object, or else its first use, until
 * history_end_object or the next object at its address. */
uint32_t history_object_at(History *history, uint64_t address, ObjectType type);
uint32_t history_new_object(History *history, uint64_t address, ObjectType type);
void history_end_object(History *history, uint64_t address, ObjectType type);

/* To follow the last event. Returns false if memory has run out. */
bool history_resolve(History *history);

static inline bool history_has_thread(const History *history, uint32_t thread) {
    return thread < history->threads.count && history->threads.items[thread].name;
}

#define FOR_EACH_EVENT(event, history, thread)                                                     \
    for (size_t place_ = 0; place_ < (history)->threads.items[thread].events.count &&              \
                            ((event) = &(history)->threads.items[thread].events.items[place_]);    \
         place_++)

/* The passes of history_resolve, in order. They return false if memory runs out. */
bool resolve_channels(History *history);
bool resolve_dependencies(History *history);
bool resolve_holds(History *history);
