/* The clocks that capture reads, inside the program and outside it. */
#pragma once

#include <stdint.h>
#include <sys/resource.h>
#include <time.h>

/* 0 if there is no such clock, as when its thread has ended. */
static inline uint64_t clock_ns(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* The cheapest steady clock. Not rdtscp, which some hypervisors trap. */
static inline uint64_t clock_ticks(void) {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return clock_ns(CLOCK_MONOTONIC);
#endif
}

static inline uint64_t cpu_ns_in(const struct rusage *usage) {
    return (uint64_t)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1000000000 +
           (uint64_t)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1000;
}
