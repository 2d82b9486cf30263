/* Attaching to smpsim, in each process and each thread. */
#include "capture/preload/library/preload.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/preload/library/recorder.h"
#include "capture/preload/library/registry.h"

Shared *shared;
bool is_next_to_glibc;
PER_THREAD ThreadState thread_state;
PER_THREAD int thread_id;

void *preload_find_real(const char *name) {
    Busy busy = busy_begin();
    /* Plain dlsym may give the condition variables of before 2003. */
    bool has_old_version = strncmp(name, "pthread_cond_", strlen("pthread_cond_")) == 0;
    void *real = has_old_version ? dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2") : NULL;
    real = real ? real : dlsym(RTLD_NEXT, name);
    busy_end(busy);
    return real;
}

static Shared *map_shared(void) {
    const char *path = getenv(SHARED_PATH_VARIABLE);
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0)
        return NULL;
    struct stat status;
    Shared *memory = MAP_FAILED;
    if (fstat(file, &status) == 0 && (size_t)status.st_size >= sizeof(Shared))
        memory = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (memory == MAP_FAILED || memory->layout_size != sizeof(Shared))
        return NULL;
    madvise(memory, (size_t)status.st_size, MADV_DONTDUMP);
    return memory;
}

static void move_to_one_cpu(void) {
    cpu_set_t one = {0};
    for (size_t cpu = CPU_SETSIZE; cpu-- > 0 && CPU_COUNT(&one) == 0;)
        if (CPU_ISSET(cpu, &shared->real_cpus))
            CPU_SET(cpu, &one);
    syscall(SYS_sched_setaffinity, 0, sizeof one, &one);
}

static PER_THREAD uint32_t forked_log;

static void before_fork(void) {
    forked_log = preload_state() == STATE_RECORD ? recorder_prepare_child() : 0;
}

static void after_fork_in_child(void) {
    Busy busy = busy_begin();
    shared->processes++;
    shared->threads++;
    thread_id = gettid();
    registry_after_fork();
    if (busy.state == STATE_RECORD)
        recorder_begin_thread(forked_log);
    busy_end(busy);
}

static const void *module_of(const char *function) {
    struct dl_find_object found;
    return _dl_find_object(preload_find_real(function), &found) == 0 ? found.dlfo_link_map : NULL;
}

static void attach(void) {
    shared = map_shared();
    if (!shared)
        return;
    shared->processes++;
    is_next_to_glibc = module_of("pthread_mutex_lock") == module_of("gnu_get_libc_version");
    if (shared->runs_on_one_cpu)
        move_to_one_cpu();
    pthread_atfork(before_fork, NULL, after_fork_in_child);
    if (shared->mode == WATCH_RECORD)
        recorder_begin_process();
}

ThreadState preload_meet_thread(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!environ && !shared) /* a sanitizer's runtime calls in before the C library has started */
        return STATE_PASS;
    Busy busy = busy_begin();
    thread_id = gettid();
    pthread_once(&once, attach);
    busy.state = !shared ? STATE_PASS : shared->mode == WATCH_RECORD ? STATE_RECORD : STATE_MONITOR;
    if (shared)
        shared->threads++;
    if (busy.state == STATE_RECORD && !recorder.log)
        recorder_begin_thread(recorder.promised_log);
    busy_end(busy);
    return thread_state;
}

__attribute__((constructor)) static void at_start(void) {
    if (preload_state() == STATE_RECORD)
        recorder_measure_own_cost();
}

__attribute__((destructor)) static void at_exit(void) {
    if (thread_state == STATE_RECORD)
        recorder_emit(EVENT_WORK, 0, 0, 0);
}
