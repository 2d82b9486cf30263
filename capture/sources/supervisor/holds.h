/* Knows when a thread holds a lock. If its turn ended there, all the others would come to wait, for
 * far longer than on many CPUs. A long hold shows in its lock's word, and a short one by the
 * release that the thread is about to come to. */
#pragma once

#include "capture/ahead/burst.h"
#include "capture/sources/supervisor/state.h"

enum { MOST_WATCHED = 16 };

typedef struct {
    uint32_t image;         /* 0 if this place is free */
    uint64_t address, mask; /* it is held if any of these bits is set */
    uint8_t size;
    bool is_held, knows_mask, is_shared;
    pid_t holder; /* 0 if that is not known */
    uint64_t first_user, user, last_seen;
    uint32_t own_releases, other_releases;
    uint32_t looks_by_others; /* in a row, while its holder ran another goroutine */
} WatchedLock;

struct Holds {
    WatchedLock locks[MOST_WATCHED];
    uint64_t looks;
    NumberMap releases; /* the places of such instructions */
    uint32_t bursts_since_take;
};

void holds_free(Holds *holds);

/* Returns whether the lock is a new one. */
bool holds_watch(Holds *holds, const Tracee *thread, Touch take);

/* Whether the access takes a lock that is watched, and is known to be shared. */
bool holds_know_take(const Tracee *thread, Touch touch);

void holds_learn_release(Holds *holds, const Tracee *thread, uint64_t pc);
void holds_learn_from(Holds *holds, const Tracee *thread, const Burst *burst);

/* Whatever has been taken since the last look is the thread's. */
void holds_look(Supervisor *supervisor, Tracee *thread);

/* After a look. */
void holds_add_to_sample(const Holds *holds, const Tracee *thread, ThreadSample *sample);

/* For a turn that is over, and has gone on for so long since. */
bool holds_keep_turn(Supervisor *supervisor, Tracee *thread, uint64_t held_ns);
