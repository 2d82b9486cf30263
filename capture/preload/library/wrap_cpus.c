/* The study's pseudo-multiprocessor mode: the program is told of CPUs that it does not run on. */
#include <pthread.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "capture/preload/library/preload.h"

static int told_cpus(void) {
    return preload_state() == STATE_PASS ? 0 : (int)shared->told_cpus;
}

static bool is_pretending(void) {
    return preload_state() != STATE_PASS && (shared->told_cpus || shared->runs_on_one_cpu);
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

/* Returns an error number. */
static int tell_affinity(size_t size, cpu_set_t *cpus) {
    if (size * 8 < shared->told_cpus)
        return EINVAL;
    memset(cpus, 0, size);
    if (!shared->told_cpus)
        memcpy(cpus, &shared->real_cpus, size < sizeof(cpu_set_t) ? size : sizeof(cpu_set_t));
    for (size_t cpu = 0; cpu < shared->told_cpus; cpu++)
        CPU_SET_S(cpu, size, cpus);
    return 0;
}

EXPORTED int sched_getaffinity(pid_t process, size_t size, cpu_set_t *cpus) {
    int result = REAL(sched_getaffinity)(process, size, cpus);
    if (result != 0 || !is_pretending() || tell_affinity(size, cpus) == 0)
        return result;
    errno = EINVAL;
    return -1;
}

EXPORTED int pthread_getaffinity_np(pthread_t thread, size_t size, cpu_set_t *cpus) {
    int result = REAL(pthread_getaffinity_np)(thread, size, cpus);
    return result == 0 && is_pretending() ? tell_affinity(size, cpus) : result;
}

/* Pinning to a pretended CPU would fail, so it is let pass and ignored. */
EXPORTED int sched_setaffinity(pid_t process, size_t size, const cpu_set_t *cpus) {
    return is_pretending() ? 0 : REAL(sched_setaffinity)(process, size, cpus);
}

EXPORTED int pthread_setaffinity_np(pthread_t thread, size_t size, const cpu_set_t *cpus) {
    return is_pretending() ? 0 : REAL(pthread_setaffinity_np)(thread, size, cpus);
}

EXPORTED int pthread_attr_setaffinity_np(pthread_attr_t *attributes, size_t size,
                                         const cpu_set_t *cpus) {
    return is_pretending() ? 0 : REAL(pthread_attr_setaffinity_np)(attributes, size, cpus);
}
