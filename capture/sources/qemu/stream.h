/* What one task did, or one run of a kernel path. */
#pragma once

#include "base/memory.h"
#include "capture/history/event.h"

typedef struct {
    uint32_t steps;   /* before it */
    uint32_t subject; /* an object, a task, a wake-up, or microseconds */
    uint32_t site;
    uint8_t type; /* an EventType; EVENT_WORK if it is nothing, or has come to nothing */
    uint8_t cpu;
    uint8_t flags;
} KernelAction;

typedef struct {
    ARRAY(KernelAction) actions;
    ARRAY(size_t) open_holds; /* acquisitions, by their place */
    uint64_t steps;           /* since the last action */
    struct {
        uint32_t site;
        size_t count;
        uint64_t steps;
    } last_pause;
} KernelStream;

/* Those that return bool fail only if memory runs out. */
bool stream_add(KernelStream *stream, KernelAction action);

/* An acquisition counts only if a release follows it, since the routine may have failed. */
bool stream_acquire(KernelStream *stream, KernelAction acquisition);
const KernelAction *stream_open_hold(const KernelStream *stream, uint32_t lock); /* or NULL */
bool stream_release(KernelStream *stream, KernelAction release);

/* A round of a loop that pauses is spinning, and not work. */
void stream_pause(KernelStream *stream, uint32_t site);

/* Cancels the holds that are still open. */
bool stream_end(KernelStream *stream);

/* Ends `part`, and adds it. */
bool stream_append(KernelStream *stream, KernelStream *part);

void stream_free(KernelStream *stream);

static inline bool action_accesses_line(const KernelAction *action) {
    return action->type == EVENT_ATOMIC || action->type == EVENT_WRITE ||
           action->type == EVENT_READ;
}

static inline bool action_uses_object(const KernelAction *action) {
    return action->type == EVENT_ACQUIRE || action->type == EVENT_RELEASE ||
           action_accesses_line(action);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the name */
#define FOR_EACH_ACTION(action, stream)                                                            \
    for (KernelAction *action = (stream)->actions.items;                                           \
         (size_t)(action - (stream)->actions.items) < (stream)->actions.count; action++)
/* NOLINTEND(bugprone-macro-parentheses) */
