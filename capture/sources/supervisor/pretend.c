#include "capture/sources/supervisor/pretend.h"

#include <errno.h>
#include <stdio.h>

#include "capture/launch/pretence.h"
#include "capture/sources/supervisor/implant.h"
#include "capture/sources/supervisor/threads.h"

static Thread *thread_meant(const Supervisor *supervisor, Thread *thread) {
    pid_t id = (pid_t)thread->call.asked.arguments[0];
    return id == 0 ? thread : thread_find(supervisor, id);
}

bool pretend_get_cpus(Supervisor *supervisor, Thread *thread, long *result) {
    const Thread *meant = thread_meant(supervisor, thread);
    const uint64_t *arguments = thread->call.asked.arguments;
    size_t size = (supervisor->wanted.cpus + 63) / 64 * sizeof(uint64_t);
    bool fits = (uint32_t)arguments[1] >= size && arguments[1] % sizeof(uint64_t) == 0;
    *result = fits ? (long)size : -EINVAL;
    return meant && (!fits || thread_write(thread, arguments[2], &meant->cpus, size));
}

bool pretend_set_cpus(Supervisor *supervisor, Thread *thread, long *result) {
    Thread *meant = thread_meant(supervisor, thread);
    const uint64_t *arguments = thread->call.asked.arguments;
    Affinity asked = {0};
    Affinity allowed = {0};
    if (!meant || !thread_read(thread, arguments[2], &asked, sooner_of((uint32_t)arguments[1], sizeof asked)))
        return false;
    *result = -EINVAL;
    for (uint32_t cpu = 0; cpu < supervisor->wanted.cpus; cpu++) {
        if (affinity_has(&asked, cpu)) {
            affinity_add(&allowed, cpu);
            *result = 0;
        }
    }
    meant->cpus = *result == 0 ? allowed : meant->cpus;
    return true;
}

bool pretend_path(Supervisor *supervisor, Thread *thread, uint64_t *argument) {
    char path[STAND_IN_PATH_BYTES - sizeof supervisor->pretence_folder];
    thread_read_text(thread, thread->call.asked.arguments[thread->call.traits->argument], path, sizeof path);
    const char *stand_in = pretence_stand_in(path);
    if (!stand_in)
        return false;
    if (!thread->process->implant || !*supervisor->pretence_folder) {
        supervisor->has_real_cpu_files = true;
        return false;
    }
    uint32_t slot = supervisor->implant->next_path++ % STAND_IN_PATHS;
    snprintf(supervisor->implant->pages->paths[slot], STAND_IN_PATH_BYTES, "%s%s", supervisor->pretence_folder, stand_in);
    *argument = IN_IMPLANT(thread->process, paths) + (uint64_t)slot * STAND_IN_PATH_BYTES;
    return true;
}
