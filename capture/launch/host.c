#include "capture/launch/host.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/launch/kernel_files.h"

/* Cores of one sort differ by a few percent in their turbo speed, and the sorts by much more. */
static const double LEAST_SHARE_OF_FASTEST = 0.9;

/* A word such as "max", a negative number and a missing file all stand for no limit. */
static double limit_in(const char *folder, const char *name, size_t position) {
    char text[64];
    read_kernel_file(text, sizeof text, "%s/%s", folder, name);
    const char *word = position == 0 ? text : text + strcspn(text, " ");
    double number = 0;
    return parse_number(word + strspn(word, " "), &number) && number > 0 ? number : INFINITY;
}

/* Each version of cgroups has its own files. fmin passes over the NAN of one that is absent. */
static void tighten(ContainerLimits *limits, const char *folder) {
    double quota = limit_in(folder, "cpu.max", 0) / limit_in(folder, "cpu.max", 1);
    double old_quota =
        limit_in(folder, "cpu.cfs_quota_us", 0) / limit_in(folder, "cpu.cfs_period_us", 0);
    limits->cpus = fmin(limits->cpus, fmin(quota, old_quota));
    static const char *const memory_files[] = {"memory.max", "memory.high",
                                               "memory.limit_in_bytes"};
    for (size_t i = 0; i < COUNT_OF(memory_files); i++)
        limits->memory_bytes = fmin(limits->memory_bytes, limit_in(folder, memory_files[i], 0));
}

/* A line of /proc/self/cgroup is NUMBER:CONTROLLERS:PATH. Every group above that one limits it too,
 * and a container may have its own mounted at the top. */
static void tighten_by_group(ContainerLimits *limits, const char *root, char *line) {
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    if (!line)
        return;
    char folder[2 * PATH_MAX];
    int top = snprintf(folder, PATH_MAX, "%s/sys/fs/cgroup/%.100s", root, controllers);
    strncat(folder, line, PATH_MAX - 1);
    for (char *end = folder + strlen(folder); end >= folder + top; end = strrchr(folder, '/')) {
        *end = '\0';
        tighten(limits, folder);
    }
}

ContainerLimits container_limits(const char *root) {
    ContainerLimits limits = {INFINITY, INFINITY};
    char text[4 * PATH_MAX];
    read_kernel_file(text, sizeof text, "%s/proc/self/cgroup", root);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        tighten_by_group(&limits, root, line);
    return limits;
}

static bool list_has(const char *list, size_t cpu) {
    for (char *end; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
        size_t first = strtoul(list, &end, 10);
        size_t last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        if (first <= cpu && cpu <= last)
            return true;
    }
    return false;
}

/* Intel lists its performance cores, Arm gives each core's capacity, and AMD's differ in speed. */
typedef enum { BY_INTELS_LIST, BY_CAPACITY, BY_FREQUENCY, RATING_COUNT } Rating;

/* 0 if it is not known. */
static double rate(size_t cpu, Rating rating, const char *root) {
    char text[4096];
    if (rating == BY_INTELS_LIST)
        return read_kernel_file(text, sizeof text, "%s/sys/devices/cpu_core/cpus", root) &&
               list_has(text, cpu);
    read_kernel_file(text, sizeof text, "%s/sys/devices/system/cpu/cpu%zu/%s", root, cpu,
                     rating == BY_CAPACITY ? "cpu_capacity" : "cpufreq/cpuinfo_max_freq");
    return strtod(text, NULL);
}

cpu_set_t fast_cpus_among(const cpu_set_t *allowed, const char *root) {
    cpu_set_t fast = *allowed;
    for (Rating rating = 0; rating < RATING_COUNT; rating++) {
        double ratings[CPU_SETSIZE];
        double best = 0;
        for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
            ratings[cpu] = CPU_ISSET(cpu, &fast) ? rate(cpu, rating, root) : 0;
            best = fmax(best, ratings[cpu]);
        }
        for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (ratings[cpu] < LEAST_SHARE_OF_FASTEST * best)
                CPU_CLR(cpu, &fast);
    }
    return fast;
}

cpu_set_t host_allowed_cpus(void) {
    cpu_set_t allowed = {0};
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        CPU_SET(0, &allowed);
    return allowed;
}

uint32_t host_allowed_cpu_count(void) {
    cpu_set_t allowed = host_allowed_cpus();
    return (uint32_t)CPU_COUNT(&allowed);
}

uint32_t host_usable_cpu_count(void) {
    return (uint32_t)fmax(fmin(host_allowed_cpu_count(), floor(container_limits("").cpus)), 1);
}

static void fill_from(cpu_set_t *chosen, const cpu_set_t *offered, uint32_t count) {
    for (size_t cpu = 0; cpu < CPU_SETSIZE && (uint32_t)CPU_COUNT(chosen) < count; cpu++)
        if (CPU_ISSET(cpu, offered))
            CPU_SET(cpu, chosen);
}

cpu_set_t host_best_cpus(uint32_t count) {
    cpu_set_t allowed = host_allowed_cpus();
    cpu_set_t fast = fast_cpus_among(&allowed, "");
    cpu_set_t best = {0};
    fill_from(&best, &fast, count);
    fill_from(&best, &allowed, count);
    return best;
}

/* The first CPU is the likeliest to take interrupts. A program that learns its real CPU, as by
 * rseq, may index a table with it, so it should be one of those that it was told of. */
size_t choose_recording_cpu(const cpu_set_t *fast, uint32_t told_cpus) {
    size_t chosen = CPU_SETSIZE;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, fast) && (chosen == CPU_SETSIZE || told_cpus == 0 || cpu < told_cpus))
            chosen = cpu;
    return chosen;
}

Scheduling host_scheduling(void) {
    Scheduling usual = {.size = sizeof usual};
    bool is_known = syscall(SYS_sched_getattr, 0, &usual, sizeof usual, 0) == 0;
    return is_known && usual.policy == SCHED_OTHER ? usual : (Scheduling){0};
}

void host_restore_turn(Scheduling usual) {
    if (usual.size > 0)
        syscall(SYS_sched_setattr, 0, &usual, 0);
}

Scheduling host_set_turn(uint64_t ns) {
    Scheduling usual = host_scheduling();
    Scheduling wanted = usual;
    wanted.slice_ns = ns;
    host_restore_turn(wanted);
    return usual;
}
