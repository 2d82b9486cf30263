/* What this machine, or the container on it, lets smpsim and its command use. */
#pragma once

#include <sched.h>
#include <stdint.h>

/* Each is INFINITY if there is no such limit. */
typedef struct {
    double cpus, memory_bytes;
} ContainerLimits;

/* In the next two, `root` is put before each path in /proc and /sys, and is "" but for tests. */
ContainerLimits container_limits(const char *root);

/* Those of the allowed CPUs that are not the efficiency cores of a hybrid processor. */
cpu_set_t fast_cpus_among(const cpu_set_t *allowed, const char *root);

cpu_set_t host_allowed_cpus(void);
uint32_t host_allowed_cpu_count(void);

/* How many CPUs can be kept busy, which a container's quota may make fewer than are allowed. */
uint32_t host_usable_cpu_count(void);

/* So many of the allowed CPUs, the fast ones first. */
cpu_set_t host_best_cpus(uint32_t count);

/* For a program that is kept to one of the `fast` CPUs, and is told of `told_cpus`, or 0. */
size_t choose_recording_cpu(const cpu_set_t *fast, uint32_t told_cpus);

/* The first version of the kernel's struct, which glibc lacks. Its size is 0 if it is not known. */
typedef struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns, deadline_ns, period_ns;
} Scheduling;

Scheduling host_scheduling(void);

/* Asks for turns of that length on the CPU, which Linux grants from 6.12. Returns what to restore.
 */
Scheduling host_set_turn(uint64_t ns);
void host_restore_turn(Scheduling usual);
