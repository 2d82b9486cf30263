/* Measures this machine's memory: how large its cache is, and how fast one CPU and all can sweep.
 */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "capture/arch/clocks.h"
#include "capture/arch/sizes.h"
#include "capture/launch/calibrate.h"
#include "capture/launch/host.h"
#include "capture/launch/kernel_files.h"

enum {
    SWEEPS = 3,
    TIMES_THE_CACHE = 4,
    USUAL_CACHE_BYTES = 32 << 20,
    LEAST_SHARE_BYTES = 16 << 20
};

double host_cache_bytes(void) {
    cpu_set_t one = host_best_cpus(1);
    size_t cpu = 0;
    while (cpu + 1 < CPU_SETSIZE && !CPU_ISSET(cpu, &one))
        cpu++;
    double most = 0;
    char text[32];
    for (int level = 0; read_kernel_file(
             text, sizeof text, "/sys/devices/system/cpu/cpu%zu/cache/index%d/size", cpu, level);
         level++)
        most = fmax(most, 1024 * strtod(text, NULL));
    return most > 0 ? most : USUAL_CACHE_BYTES;
}

typedef struct {
    pthread_t thread;
    pthread_rwlock_t *gate; /* which opens once all have been started */
    pthread_barrier_t *barrier;
    size_t bytes;
    bool writes;
    double best_ns; /* for all to sweep */
} Sweeper;

static void touch_lines(volatile uint64_t *words, size_t count, bool writes) {
    for (size_t i = 0; i < count; i += LINE_BYTES / sizeof *words) {
        uint64_t word = words[i];
        if (writes)
            words[i] = word;
    }
}

/* Each thread touches its own pages first, so that they lie in its own domain. */
static void *sweep(void *argument) {
    Sweeper *sweeper = argument;
    uint64_t *words =
        mmap(NULL, sweeper->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    size_t count = words == MAP_FAILED ? 0 : sweeper->bytes / sizeof *words;
    if (count > 0) {
        madvise(words, sweeper->bytes, MADV_HUGEPAGE);
        memset(words, 1, sweeper->bytes);
    }
    pthread_rwlock_rdlock(sweeper->gate);
    pthread_rwlock_unlock(sweeper->gate);
    for (int round = 0; round < SWEEPS; round++) {
        pthread_barrier_wait(sweeper->barrier);
        uint64_t began = clock_ns(CLOCK_MONOTONIC);
        touch_lines(words, count, sweeper->writes);
        pthread_barrier_wait(sweeper->barrier);
        sweeper->best_ns = fmin(sweeper->best_ns, (double)(clock_ns(CLOCK_MONOTONIC) - began));
    }
    if (count > 0)
        munmap(words, sweeper->bytes);
    sweeper->bytes = count * sizeof *words;
    return NULL;
}

/* In bytes a second, with those written back; 0 if it cannot be measured. */
static double bandwidth_of(uint32_t cpus, double cache_bytes, bool writes) {
    Sweeper *sweepers = calloc(cpus, sizeof *sweepers);
    pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
    pthread_barrier_t barrier;
    double all = fmin(TIMES_THE_CACHE * cache_bytes, container_limits("").memory_bytes / 8);
    uint32_t started = 0;
    pthread_rwlock_wrlock(&gate);
    for (; sweepers && started < cpus; started++) {
        sweepers[started] = (Sweeper){
            .gate = &gate, &barrier, (size_t)fmax(all / cpus, LEAST_SHARE_BYTES), writes, INFINITY};
        if (pthread_create(&sweepers[started].thread, NULL, sweep, &sweepers[started]) != 0)
            break;
    }
    pthread_barrier_init(&barrier, NULL, started > 0 ? started : 1);
    pthread_rwlock_unlock(&gate);
    double bytes = 0;
    double ns = 1;
    for (uint32_t i = 0; i < started; i++) {
        pthread_join(sweepers[i].thread, NULL);
        bytes += (double)sweepers[i].bytes;
        ns = fmax(ns, sweepers[i].best_ns);
    }
    pthread_barrier_destroy(&barrier);
    free(sweepers);
    return (writes ? 2e9 : 1e9) * bytes / ns;
}

/* A few CPUs do not fill the memory. This is the bandwidth with which memory/traffic.c would give
 * what they drew, up to twice that. */
static double bandwidth_behind(double one, double all, double cpus) {
    double slowdown = cpus * one / all;
    double load = cpus > 1 && slowdown > 1 ? cbrt((pow(slowdown, 3) - 1) / (pow(cpus, 3) - 1)) : 0;
    return fmax(fmin(one / load, 2 * all), all);
}

void calibrate_memory(Machine *machine) {
    double cache = machine->cache_size = host_cache_bytes();
    double sockets = (double)machine->sockets;
    uint32_t cpus = host_usable_cpu_count();
    machine->core_bandwidth = bandwidth_of(1, cache, false);
    double one = bandwidth_of(1, cache, true);
    double all = bandwidth_of(cpus, cache * sockets, true);
    machine->memory_bandwidth =
        fmax(bandwidth_behind(one, all / sockets, cpus / sockets), machine->core_bandwidth);
}
