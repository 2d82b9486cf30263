#include "capture/sources/preload/library/cpus.h"

#include <string.h>
#include <sys/sysinfo.h>

#include "capture/sources/preload/library/table.h"
#include "capture/sources/preload/library/threads.h"

/* It leaves the thread unattached, since a sanitizer asks before the thread has properly begun. */
bool is_pretending(void) {
    if (!process.is_attached)
        preload_attach();
    return shared && (shared->told_cpus || shared->runs_on_one_cpu);
}

static int told_cpus(void) {
    return is_pretending() ? (int)shared->told_cpus : 0;
}

EXPORTED long sysconf(int name) {
    bool counts_cpus = name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF;
    return counts_cpus && told_cpus() ? told_cpus() : REAL(sysconf)(name);
}

EXPORTED int get_nprocs(void) {
    return told_cpus() ? told_cpus() : REAL(get_nprocs)();
}

EXPORTED int get_nprocs_conf(void) {
    return told_cpus() ? told_cpus() : REAL(get_nprocs_conf)();
}

/* 0 stands for this thread. Those of other processes are taken to be free to run anywhere. */
static uint32_t affinity_of(int32_t id) {
    id = id ? id : this_thread.id;
    uint32_t pinned = table_get(process_key(KEY_PINNED_THREAD, (uint64_t)id));
    return pinned ? pinned - 1 : id == this_thread.id ? this_thread.affinity : 0;
}

const Affinity *cpus_allowed_to(int32_t id) {
    return &shared->affinities[affinity_of(id)];
}

size_t cpus_highest(void) {
    size_t cpu = MAX_CPUS - 1;
    while (cpu > 0 && !affinity_has(&shared->affinities[0], cpu))
        cpu--;
    return cpu;
}

uint32_t cpus_affinity_for_child(const pthread_attr_t *attributes) {
    uint32_t pinned =
        attributes ? table_get(process_key(KEY_PINNED_ATTRIBUTES, (uintptr_t)attributes)) : 0;
    return pinned ? pinned - 1 : affinity_of(0);
}

/* The bytes that it takes to hold all the pretended CPUs, in whole words as the kernel has it. */
static size_t affinity_bytes(void) {
    size_t words = COUNT_OF(shared->affinities[0].words);
    while (words > 1 && shared->affinities[0].words[words - 1] == 0)
        words--;
    return words * sizeof(uint64_t);
}

/* These two return an error number. */
static int tell_affinity(uint32_t affinity, size_t size, void *cpus) {
    if (size < affinity_bytes())
        return EINVAL;
    memcpy(memset(cpus, 0, size), &shared->affinities[affinity], affinity_bytes());
    return 0;
}

/* Pinning to a pretended CPU would fail, so it is only remembered. */
static int remember_affinity(uint64_t key, size_t size, const void *cpus) {
    const unsigned char *all = (const unsigned char *)&shared->affinities[0];
    const unsigned char *wanted = cpus;
    size = size < affinity_bytes() ? size : affinity_bytes();
    uint64_t hash = 0;
    for (size_t i = 0; i < size; i++)
        hash += wanted[i] & all[i] ? scramble(i << 8 | (wanted[i] & all[i])) : 0;
    if (hash == 0)
        return EINVAL;
    uint32_t affinity = table_get(table_key(KEY_AFFINITY, 0, hash));
    if (!affinity && (affinity = shared_claim(&shared->affinity_count, MOST_AFFINITIES))) {
        for (size_t i = 0; i < size; i++)
            ((unsigned char *)&shared->affinities[affinity])[i] = wanted[i] & all[i];
        table_put(table_key(KEY_AFFINITY, 0, hash), affinity);
    }
    table_put(key, affinity + 1);
    return 0;
}

static int pin(int32_t id, size_t size, const void *cpus) {
    id = id ? id : this_thread.id;
    int problem =
        cpus ? remember_affinity(process_key(KEY_PINNED_THREAD, (uint64_t)id), size, cpus) : EFAULT;
    if (id == this_thread.id) /* for a forked child */
        this_thread.affinity = affinity_of(0);
    return problem;
}

static int fail_with(int problem) {
    if (problem)
        errno = problem;
    return problem ? -1 : 0;
}

EXPORTED int sched_getaffinity(pid_t id, size_t size, cpu_set_t *cpus) {
    int result = REAL(sched_getaffinity)(id, size, cpus);
    return result == 0 && is_pretending() ? fail_with(tell_affinity(affinity_of(id), size, cpus))
                                          : result;
}

EXPORTED int pthread_getaffinity_np(pthread_t thread, size_t size, cpu_set_t *cpus) {
    int result = REAL(pthread_getaffinity_np)(thread, size, cpus);
    return result == 0 && is_pretending()
               ? tell_affinity(affinity_of(thread_id_of(thread)), size, cpus)
               : result;
}

EXPORTED int sched_setaffinity(pid_t id, size_t size, const cpu_set_t *cpus) {
    if (!is_pretending())
        return REAL(sched_setaffinity)(id, size, cpus);
    return sched_getscheduler(id) < 0 ? -1 : fail_with(pin(id, size, cpus));
}

EXPORTED int pthread_setaffinity_np(pthread_t thread, size_t size, const cpu_set_t *cpus) {
    if (!is_pretending())
        return REAL(pthread_setaffinity_np)(thread, size, cpus);
    int32_t id = thread_id_of(thread);
    return id ? pin(id, size, cpus) : ESRCH;
}

EXPORTED int pthread_attr_init(pthread_attr_t *attributes) {
    if (is_pretending())
        table_put(process_key(KEY_PINNED_ATTRIBUTES, (uintptr_t)attributes), 0);
    return REAL(pthread_attr_init)(attributes);
}

/* A set with no pretended CPU in it is left to glibc, whose pthread_create then refuses it. */
EXPORTED int pthread_attr_setaffinity_np(pthread_attr_t *attributes, size_t size,
                                         const cpu_set_t *cpus) {
    uint64_t key = process_key(KEY_PINNED_ATTRIBUTES, (uintptr_t)attributes);
    if (is_pretending()) {
        table_put(key, 0);
        if (size > 0 && remember_affinity(key, size, cpus) == 0)
            return 0;
    }
    return REAL(pthread_attr_setaffinity_np)(attributes, size, cpus);
}

EXPORTED int pthread_attr_getaffinity_np(const pthread_attr_t *attributes, size_t size,
                                         cpu_set_t *cpus) {
    uint32_t pinned =
        is_pretending() ? table_get(process_key(KEY_PINNED_ATTRIBUTES, (uintptr_t)attributes)) : 0;
    return pinned ? tell_affinity(pinned - 1, size, cpus)
                  : REAL(pthread_attr_getaffinity_np)(attributes, size, cpus);
}

EXPORTED int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes) {
    int result = REAL(pthread_getattr_np)(thread, attributes);
    if (result == 0 && is_pretending())
        table_put(process_key(KEY_PINNED_ATTRIBUTES, (uintptr_t)attributes),
                  affinity_of(thread_id_of(thread)) + 1);
    return result;
}

static void leave_cpu(void) {
    if (this_thread.told_cpu)
        shared->threads_on_cpu[this_thread.told_cpu - 1]--;
    this_thread.told_cpu = 0;
}

void cpus_forget_thread(void) {
    leave_cpu();
    table_put(process_key(KEY_PINNED_THREAD, (uint64_t)this_thread.id), 0);
}

/* As a scheduler would, it gives a thread the emptiest CPU that it may use, and leaves it there. */
static int pretended_cpu(void) {
    const Affinity *allowed = &shared->affinities[shared->affinity_count ? affinity_of(0) : 0];
    if (this_thread.told_cpu && affinity_has(allowed, this_thread.told_cpu - 1U))
        return this_thread.told_cpu - 1;
    leave_cpu();
    size_t count = 8 * affinity_bytes();
    size_t best = count;
    for (size_t cpu = 0; cpu < count; cpu++)
        if (affinity_has(allowed, cpu) &&
            (best == count || shared->threads_on_cpu[cpu] < shared->threads_on_cpu[best]))
            best = cpu;
    shared->threads_on_cpu[best]++;
    this_thread.told_cpu = (uint16_t)(best + 1);
    return (int)best;
}

EXPORTED int sched_getcpu(void) {
    return is_pretending() ? pretended_cpu() : REAL(sched_getcpu)();
}

EXPORTED int getcpu(unsigned *cpu, unsigned *node) {
    int result = REAL(getcpu)(cpu, node);
    if (result == 0 && cpu && is_pretending())
        *cpu = (unsigned)pretended_cpu();
    if (result == 0 && node && told_cpus())
        *node = 0;
    return result;
}

/* Unlike glibc's function, the system call returns the size of the set. */
long cpus_raw_affinity(pid_t id, size_t size, cpu_set_t *cpus) {
    long used = RAW_CALL(sched_getaffinity, id, size, cpus);
    if (used < 0 || sched_getaffinity(id, size, cpus) != 0)
        return -1;
    return used > (long)affinity_bytes() ? used : (long)affinity_bytes();
}
