/* Sorts time in the kernel by the lock that it may be under, and sums it over rival threads. */
#pragma once

#include <sys/syscall.h>

#include "sim/doubts.h"

/* DOUBT_KERNEL unless the call takes a lock of the whole process. */
static inline DoubtKind doubt_of_call(long call) {
    if (call == SYS_mmap || call == SYS_munmap || call == SYS_mprotect || call == SYS_madvise ||
        call == SYS_brk || call == SYS_mremap)
        return DOUBT_MEMORY_MAP;
#ifdef SYS_open
    if (call == SYS_open || call == SYS_dup2 || call == SYS_pipe)
        return DOUBT_DESCRIPTORS;
#endif
    bool is_on_table = call == SYS_openat || call == SYS_close || call == SYS_dup ||
                       call == SYS_dup3 || call == SYS_pipe2;
    return is_on_table ? DOUBT_DESCRIPTORS : DOUBT_KERNEL;
}

/* Such a call must also flush the other CPUs' address translations, which costs nothing on one. */
static inline bool call_flushes(long call) {
    return doubt_of_call(call) == DOUBT_MEMORY_MAP && call != SYS_mmap;
}

/* Its first argument is a descriptor, and it locks a file that is written through the cache. */
static inline bool call_writes(long call) {
    return call == SYS_write || call == SYS_writev || call == SYS_pwrite64 || call == SYS_pwritev ||
           call == SYS_pwritev2;
}

/* As two cores of a virtual machine measured it. */
enum { FLUSH_NS = 10000 };

/* The time of threads that may compete for something. */
typedef struct {
    double all, most; /* the second is one thread's */
} Rivalry;

static inline void rivalry_add(Rivalry *rivalry, double thread_time) {
    rivalry->all += thread_time;
    rivalry->most = thread_time > rivalry->most ? thread_time : rivalry->most;
}

/* A thread never competes with itself, so the one with most is left out. */
static inline double rivalry_time(Rivalry rivalry) {
    return rivalry.all - rivalry.most;
}
