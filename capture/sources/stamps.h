/* Where glibc leaves four bytes of each of its objects unused, for a source to stamp.
 *
 * std::mutex and PTHREAD_MUTEX_INITIALIZER make no call when a lock's life begins or ends, and one
 * address may hold many locks in turn. But each of them starts as zeros, which wipes the stamp. A
 * stamp also shows one lock to be the same in every process that maps it.
 *
 * These offsets are part of glibc's binary interface on 64-bit systems. The valgrind tool uses them
 * too, so this includes no header of the C library. */
#pragma once

enum {
    MUTEX_BYTES = 40,
    RWLOCK_BYTES = 56,
    RWLOCK_PREFERENCE_OFFSET = 48,
    MUTEX_KIND_OFFSET = 16,
    MUTEX_STAMP_OFFSET = 24,        /* the links of the list of robust mutexes */
    ROBUST_MUTEX_STAMP_OFFSET = 20, /* the spin count of adaptive mutexes */
    RWLOCK_STAMP_OFFSET = 16,       /* padding, as are the rest */
    SEMAPHORE_STAMP_OFFSET = 28,
    BARRIER_STAMP_OFFSET = 28,
};

/* The bits of a mutex's kind. */
enum {
    KIND_TYPE_MASK = 3,
    KIND_ADAPTIVE = 3,
    KIND_ROBUST = 16,
    KIND_INHERITS_PRIORITY = 32,
    KIND_PROCESS_SHARED = 128
};

static inline int mutex_stamp_offset(int kind) {
    return kind & KIND_ROBUST ? ROBUST_MUTEX_STAMP_OFFSET : MUTEX_STAMP_OFFSET;
}

/* Whether unlocking fails for a thread that does not hold it. */
static inline int mutex_checks_its_owner(int kind) {
    int type = kind & KIND_TYPE_MASK;
    return (type != 0 && type != KIND_ADAPTIVE) || (kind & (KIND_ROBUST | KIND_INHERITS_PRIORITY));
}
