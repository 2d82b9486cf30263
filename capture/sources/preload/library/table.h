/* A hash table from keys to numbers, in the shared memory, that any thread may change at any time.
 */
#pragma once

#include "capture/sources/preload/library/preload.h"

#pragma GCC visibility push(hidden)

/* Keys of different sorts never meet. The first few are about one process image. */
typedef enum {
    KEY_ADDRESS,       /* to the last object there */
    KEY_NAMED_ADDRESS, /* to the origin that the next object there is to have */
    KEY_CALLER,        /* to a site */
    KEY_LOADED_MODULE, /* to a module */
    KEY_POSIX_THREAD,  /* to a thread's number */
    KEY_THREAD_ID,     /* to a thread's number */
    KEY_PINNED_THREAD, /* to an affinity, plus one */
    KEY_PINNED_ATTRIBUTES,
    KEY_FUTEX,      /* to an object */
    KEY_SPIN_WORD,  /* to an object */
    KEY_EVENT_FILE, /* to a channel */
    KEY_CHANNEL,
    KEY_CHANNEL_TO_PEER,
    KEY_ROUTE,         /* from two network addresses to a channel */
    KEY_ACCEPTED,      /* from a socket to 1 */
    KEY_SIGNALS,       /* from a process's id to an object */
    KEY_SIGNAL_FILE,   /* from a process's id to a channel */
    KEY_PLACE_IN_FILE, /* to an object */
    KEY_PATH,          /* to a module */
    KEY_LOCATION,      /* to a site */
    KEY_ORIGIN,
    KEY_MEMBER_COUNT,  /* from a call stack to how many static locks it has made */
    KEY_OTHER_MEMBERS, /* from a call stack to an origin */
    KEY_AFFINITY,
    KEY_TEAM, /* from the thread that starts it to one of its objects */
} KeySort;

/* A key is a hash of 64 bits, which is taken to be unique. */
HOT_INLINE uint64_t table_key(KeySort sort, uint64_t scope, uint64_t subject) {
    return scramble(scramble(scope << 8 | sort) + subject) | 1;
}

HOT_INLINE uint64_t process_key(KeySort sort, uint64_t subject) {
    return table_key(sort, process.image, subject);
}

/* Returns 0 if the key is absent. */
uint32_t table_get(uint64_t key);

/* These count a lost event if there is no room. */
void table_put(uint64_t key, uint32_t value);

/* Replaces `old` with `value`, unless another thread got there first. Returns what is there now. */
uint32_t table_replace(uint64_t key, uint32_t old, uint32_t value);

#pragma GCC visibility pop
