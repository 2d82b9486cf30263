#include "cpu/deadlock.h"

#include "cpu/replay.h"

enum { MOST_LINES = 16, MOST_HOLDS = 6 };

static uint32_t count_with_kernel(const Simulation *sim) {
    return sim->thread_count + sim->cpu_count;
}

static const Hold *wanted_hold(const Thread *thread) {
    return thread->stage == STAGE_ACQUIRING ? thread->holds_end - 1 : NULL;
}

static bool is_releasing(const Thread *thread, const Hold *hold) {
    bool is_last = hold == thread->holds_end - 1;
    return is_last && (thread->stage == STAGE_RELEASING || thread->stage == STAGE_RELEASED);
}

static Thread *lock_blocker(const Thread *thread) {
    const Hold *hold = wanted_hold(thread);
    if (!hold || !hold->lock)
        return NULL;
    Contender *owner = hold->lock->owner;
    if (!owner && hold->lock->readers > 0 && thread->contender.phase == PHASE_WAITING)
        owner = hold->lock->stuck_reader;
    return owner && owner != &thread->contender ? thread_of_contender(owner) : NULL;
}

/* Who spins, beyond the reach of interrupts, on the one CPU that this thread needs next. */
static Thread *cpu_blocker(const Simulation *sim, const Thread *thread) {
    const Cpu *cpu = thread->cpu;
    if (thread->waking_cpu)
        cpu = thread->waking_cpu;
    else if (thread->task.is_pinned)
        cpu = cpu_numbered(sim, thread->task.cpu);
    else if (!cpu || cpu->thread != thread)
        return NULL;
    Thread *running = cpu->running;
    if (!running || running == thread || !thread_is_shielded(running) || !lock_blocker(running))
        return NULL;
    return wanted_hold(running)->site->spec->kind->may_sleep ? NULL : running;
}

static Thread *blocker(const Simulation *sim, const Thread *thread) {
    Thread *owner = lock_blocker(thread);
    return owner ? owner : cpu_blocker(sim, thread);
}

static void append_thread(Simulation *sim, const Thread *thread) {
    static const char *const path_names[PATH_COUNT] = {"interrupt", "wake", "dispatch"};
    const Group *group = thread->group;
    if (!group)
        error_append(sim->error, "the %s path on CPU %u",
                     path_names[thread->code - sim->model->paths], thread->contender.cpu);
    else if (replay_original(thread))
        error_append(sim->error, "thread \"%s\"", replay_original(thread)->name);
    else
        error_append(sim->error, "thread \"%s %u\"", group->name, thread->number_in_group + 1);
}

static void append_lock(Simulation *sim, const Hold *hold) {
    error_append(sim->error, "\"%s\"", hold->site->spec->name);
    if (hold->site->spec->members > 1)
        error_append(sim->error, " (number %u)", hold->site->member + 1);
    if (hold->site->shards > 1 && hold->lock)
        error_append(sim->error, " (shard %td)", hold->lock - hold->site->locks);
}

static void append_holds(Simulation *sim, const Thread *thread) {
    ptrdiff_t count = thread->holds_end - thread->holds - (wanted_hold(thread) != NULL);
    for (ptrdiff_t i = 0; i < count && i < MOST_HOLDS; i++) {
        error_append(sim->error, "%s", i == 0 ? " holds " : ", ");
        append_lock(sim, &thread->holds[i]);
    }
    if (count > MOST_HOLDS)
        error_append(sim->error, ", %td more", count - MOST_HOLDS);
    if (count > 0)
        error_append(sim->error, " and");
}

static void append_waiter(Simulation *sim, const Thread *thread) {
    error_append(sim->error, "\n  ");
    append_thread(sim, thread);
    append_holds(sim, thread);
    error_append(sim->error, " waits for ");
    if (lock_blocker(thread)) {
        append_lock(sim, wanted_hold(thread));
        error_append(sim->error, ", held by ");
        append_thread(sim, lock_blocker(thread));
    } else if (thread->awaited) {
        error_append(sim->error, "%s \"%s\"",
                     op_effect(thread->next_op[-1]) == EFFECT_MEETS ? "others at barrier"
                                                                    : "a post to",
                     sim->model->signals[thread->awaited->number]);
    } else if (cpu_blocker(sim, thread)) {
        error_append(sim->error, "a CPU, kept by ");
        append_thread(sim, cpu_blocker(sim, thread));
    } else {
        error_append(sim->error, "a CPU that can be interrupted");
    }
}

/* A lock does not know who its readers are. Only those that are not running can be in a deadlock,
 * so each lock gets one of them to stand for all: one that waits for a lock, if there is one. */
static void name_stuck_readers(Simulation *sim) {
    enum { FORGET, OFF_CPU, ACQUIRING };
    for (int pass = FORGET; pass <= ACQUIRING; pass++) {
        for (Thread *thread = sim->threads; thread < sim->threads + count_with_kernel(sim);
             thread++) {
            const Hold *wanted = wanted_hold(thread);
            bool is_named = pass == ACQUIRING ? wanted != NULL : !thread->contender.is_on_cpu;
            for (const Hold *hold = thread->holds; hold < thread->holds_end; hold++) {
                if (hold->lock && pass == FORGET)
                    hold->lock->stuck_reader = NULL;
                else if (hold->lock && is_named && hold->is_shared && hold != wanted &&
                         !is_releasing(thread, hold))
                    hold->lock->stuck_reader = &thread->contender;
            }
        }
    }
}

/* Each thread has at most one blocker, so a walk that meets its own trail has found a cycle. */
static const Thread *find_cycle(Simulation *sim) {
    name_stuck_readers(sim);
    uint64_t first_walk = sim->watchdog.searches + 1;
    for (uint32_t i = 0; i < count_with_kernel(sim); i++) {
        uint64_t walk = ++sim->watchdog.searches;
        Thread *thread = &sim->threads[i];
        for (; thread && thread->visited < first_walk; thread = blocker(sim, thread))
            thread->visited = walk;
        if (thread && thread->visited == walk)
            return thread;
    }
    return NULL;
}

static void begin_report(Simulation *sim, const char *summary) {
    error_set(sim->error, ERROR_DEADLOCK, "deadlock: at step %.0f, %s:", steps_from_ticks(sim->now),
              summary);
}

static void report_cycle(Simulation *sim, const Thread *start) {
    begin_report(sim, "these wait for each other in a cycle");
    uint32_t length = 0;
    const Thread *thread = start;
    do {
        if (length++ < MOST_LINES)
            append_waiter(sim, thread);
        thread = blocker(sim, thread);
    } while (thread != start);
    if (length > MOST_LINES)
        error_append(sim->error, "\n  and %u more", length - MOST_LINES);
}

/* Holders come first: they are the likely cause, and the list is cut short. */
static void list_threads(Simulation *sim, bool (*is_listed)(const Thread *)) {
    uint32_t lines = 0;
    for (int holders = 1; holders >= 0; holders--) {
        for (uint32_t i = 0; i < count_with_kernel(sim); i++) {
            const Thread *thread = &sim->threads[i];
            bool holds = thread->holds_end - thread->holds > (wanted_hold(thread) != NULL);
            if (holds == holders && is_listed(thread) && lines++ < MOST_LINES)
                append_waiter(sim, thread);
        }
    }
    if (lines > MOST_LINES)
        error_append(sim->error, "\n  and %u more", lines - MOST_LINES);
}

static bool is_waiting(const Thread *thread) {
    return thread->awaited || lock_blocker(thread);
}

static bool is_unfinished(const Thread *thread) {
    return thread->group ? thread->stage != STAGE_FINISHED : is_waiting(thread);
}

void deadlock_list_waiters(Simulation *sim) {
    list_threads(sim, is_waiting);
}

void deadlock_report_standstill(Simulation *sim) {
    const Thread *cycle = find_cycle(sim);
    if (cycle) {
        report_cycle(sim, cycle);
        return;
    }
    begin_report(sim, "no thread can go on");
    list_threads(sim, is_unfinished);
}

/* Time slices go on among spinners even when this is true. */
static bool are_all_waiting(const Simulation *sim) {
    bool any_waits = false;
    for (const Thread *thread = sim->threads; thread < sim->threads + sim->thread_count; thread++) {
        const Thread *owner = lock_blocker(thread);
        if (thread->stage != STAGE_FINISHED && !thread->awaited && !(owner && owner->group))
            return false;
        any_waits |= thread->stage != STAGE_FINISHED;
    }
    return any_waits;
}

bool deadlock_find(Simulation *sim) {
    if (!find_cycle(sim) && !(sim->unfinished > 0 && are_all_waiting(sim)))
        return false;
    deadlock_report_standstill(sim);
    return true;
}
