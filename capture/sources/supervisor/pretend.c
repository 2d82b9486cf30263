#include "capture/sources/supervisor/pretend.h"

#include <errno.h>
#include <stdio.h>

#include "capture/launch/pretence.h"
#include "capture/sources/supervisor/implant.h"
#include "capture/sources/supervisor/threads.h"

static Tracee *thread_meant(const Supervisor *supervisor, Tracee *thread) {
    pid_t id = (pid_t)thread->call.asked.arguments[0];
    return id == 0 ? thread : thread_find(supervisor, id);
}

static bool pretend_get_cpus(Supervisor *supervisor, Tracee *thread, long *result) {
    const Tracee *meant = thread_meant(supervisor, thread);
    const uint64_t *arguments = thread->call.asked.arguments;
    size_t size = (supervisor->wanted.cpus + 63) / 64 * sizeof(uint64_t);
    bool fits = (uint32_t)arguments[1] >= size && arguments[1] % sizeof(uint64_t) == 0;
    *result = fits ? (long)size : -EINVAL;
    return meant && (!fits || thread_write(thread, arguments[2], &meant->cpus, size));
}

static bool pretend_set_cpus(Supervisor *supervisor, Tracee *thread, long *result) {
    Tracee *meant = thread_meant(supervisor, thread);
    const uint64_t *arguments = thread->call.asked.arguments;
    Affinity asked = {0};
    Affinity allowed = {0};
    if (!meant ||
        !thread_read(thread, arguments[2], &asked, sooner_of((uint32_t)arguments[1], sizeof asked)))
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

/* Threads that were started one after another get different ones. */
static uint32_t cpu_of(const Supervisor *supervisor, const Tracee *thread) {
    uint32_t cpu = thread->serial % supervisor->wanted.cpus;
    while (!affinity_has(&thread->cpus, cpu))
        cpu = (cpu + 1) % supervisor->wanted.cpus;
    return cpu;
}

void pretend_cpu(Supervisor *supervisor, const Tracee *thread) {
    if (supervisor->implant)
        supervisor->implant->pages->cpu = cpu_of(supervisor, thread);
}

static bool pretend_which_cpu(const Supervisor *supervisor, const Tracee *thread) {
    const uint64_t *arguments = thread->call.asked.arguments;
    uint32_t answers[2] = {cpu_of(supervisor, thread), 0};
    for (size_t i = 0; i < COUNT_OF(answers); i++)
        if (arguments[i] && !thread_write(thread, arguments[i], &answers[i], sizeof *answers))
            return false;
    return true;
}

/* The kernel would write the real CPU into a thread that uses rseq, so it seems too old for that.
 */
bool pretend_call(Supervisor *supervisor, Tracee *thread, long *result) {
    CallRole role = thread->call.traits->role;
    *result = role == CALL_RSEQ ? -ENOSYS : 0;
    if (role == CALL_GET_CPUS || role == CALL_SET_CPUS)
        return (role == CALL_GET_CPUS ? pretend_get_cpus : pretend_set_cpus)(supervisor, thread,
                                                                             result);
    return role == CALL_RSEQ || (role == CALL_WHICH_CPU && pretend_which_cpu(supervisor, thread));
}

bool pretend_path(Supervisor *supervisor, Tracee *thread, uint64_t *argument) {
    char path[STAND_IN_PATH_BYTES - sizeof supervisor->pretence_folder];
    thread_read_text(thread, thread->call.asked.arguments[thread->call.traits->argument], path,
                     sizeof path);
    const char *stand_in = pretence_stand_in(path);
    if (!stand_in)
        return false;
    if (!thread->process->implant || !*supervisor->pretence_folder) {
        supervisor->has_real_cpu_files = true;
        return false;
    }
    uint32_t slot = supervisor->implant->next_path++ % STAND_IN_PATHS;
    snprintf(supervisor->implant->pages->paths[slot], STAND_IN_PATH_BYTES, "%s%s",
             supervisor->pretence_folder, stand_in);
    *argument = IN_IMPLANT(thread->process, paths) + (uint64_t)slot * STAND_IN_PATH_BYTES;
    return true;
}
