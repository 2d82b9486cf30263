#include "capture/sources/qemu/import.h"

#include "base/text.h"
#include "capture/sources/qemu/naming.h"

typedef struct {
    KernelRun run;
    const KernelSymbols *symbols;
    History *history;
    double step_ns, atomic_ns;
    NumberMap sites;
    ARRAY(const char *) site_names;
    uint32_t thread; /* that is being filled */
    double work_ns;  /* since its last event */
} KernelImport;

static void add_event(KernelImport *import, Event event) {
    while (import->work_ns > UINT32_MAX) {
        history_add_event(import->history, import->thread, (Event){UINT32_MAX, .type = EVENT_WORK});
        import->work_ns -= UINT32_MAX;
    }
    event.work = (uint32_t)import->work_ns;
    import->work_ns -= event.work;
    history_add_event(import->history, import->thread, event);
}

/* A private line is no object, and so its atomics are only work. */
static void add_use(KernelImport *import, const KernelAction *action) {
    uint32_t object = import->run.objects.items[action->subject].number;
    if (!object) {
        import->work_ns += action->type == EVENT_ATOMIC ? import->atomic_ns : 0;
        return;
    }
    uint32_t site = number_map_add(&import->sites, action->site);
    if (site == import->site_names.count)
        PUSH_OR_FAIL(import->history, import->site_names,
                     kernel_site_name(import->symbols, action->site));
    import->history->has_failed |= site == NO_NUMBER;
    add_event(import, (Event){.object = object, site + 1, action->type, action->flags});
}

/* One task's wake-ups of another come in order, so one semaphore serves the pair. */
static void add_wake_up(KernelImport *import, const KernelAction *action) {
    const WakeUp *wake_up = &import->run.wake_ups.items[action->subject];
    if (wake_up->is_dropped)
        return;
    uint32_t semaphore = history_object_at(
        import->history, key_of_pair(wake_up->waker, wake_up->sleeper), OBJECT_SEMAPHORE);
    add_event(import, (Event){.object = semaphore, .type = action->type});
}

static void add_action(KernelImport *import, const KernelAction *action) {
    const KernelTask *tasks = import->run.tasks.items;
    import->work_ns += action->steps * import->step_ns;
    if (action_uses_object(action))
        add_use(import, action);
    else if (action->type == EVENT_POST || action->type == EVENT_TAKE)
        add_wake_up(import, action);
    else if (action->type == EVENT_SPAWN)
        add_event(import, (Event){.object = tasks[action->subject].thread, .type = EVENT_SPAWN});
    else if (action->type != EVENT_WORK)
        add_event(import, (Event){.detail = action->subject, .type = action->type});
}

/* It is freed, since the log may be very long. */
static void add_stream(KernelImport *import, uint32_t thread, KernelStream *stream) {
    import->thread = thread;
    import->work_ns = 0;
    FOR_EACH_ACTION (action, stream)
        add_action(import, action);
    add_event(import, (Event){.type = EVENT_WORK});
    stream_free(stream);
}

static void add_tasks(KernelImport *import) {
    KernelRun *run = &import->run;
    History *history = import->history;
    KernelTask *end = run->tasks.items + run->tasks.count;
    for (KernelTask *task = run->tasks.items; task < end; task++) {
        if (!task->is_programs)
            continue;
        task->thread = (uint32_t)history->threads.count;
        history_add_thread(
            history, task->thread,
            make_utf8(arena_format(&history->arena, "%s/%u", run->log->task_names[task->number],
                                   task->thread)));
    }
    for (KernelTask *task = run->tasks.items; task < end; task++)
        if (task->is_programs)
            add_stream(import, task->thread, &task->stream);
}

static void add_paths(KernelImport *import) {
    History *history = import->history;
    for (size_t path = 0; path < PATH_COUNT; path++) {
        PathRuns *runs = &import->run.paths[path];
        for (size_t i = 0; i < runs->count; i++) {
            uint32_t thread = (uint32_t)history->threads.count;
            history_add_thread(history, thread, KERNEL_PATH_NAMES[path]);
            if (history->has_failed)
                return;
            thread_at(history, thread)->is_path = true;
            add_stream(import, thread, &runs->runs[i]);
        }
    }
}

static void note_uses(KernelRun *run, const KernelStream *stream) {
    FOR_EACH_ACTION (action, stream)
        if (action_uses_object(action))
            run->objects.items[action->subject].is_used = true;
}

static void add_objects(KernelImport *import) {
    KernelRun *run = &import->run;
    for (size_t i = 0; i < run->tasks.count; i++)
        if (run->tasks.items[i].is_programs)
            note_uses(run, &run->tasks.items[i].stream);
    for (size_t path = 0; path < PATH_COUNT; path++)
        for (size_t i = 0; i < run->paths[path].count; i++)
            note_uses(run, &run->paths[path].runs[i]);
    import->history->has_failed |= !kernel_add_objects(run, import->symbols, import->history);
}

static void warn_of_doubts(const KernelRun *run, Warnings *warnings) {
    /* Without commit marks, this many steps stand for a transaction. */
    enum { USUAL_STEPS = 100000, FEWEST_EVENTS = 100 };
    uint64_t transactions = run->commits ? run->commits : run->programs_steps / USUAL_STEPS;
    uint64_t many = transactions / 20 > FEWEST_EVENTS ? transactions / 20 : FEWEST_EVENTS;
    if (run->workers == 1 && run->commits > 0)
        warnings_add_doubt(warnings, "only one task has commit marks, so nothing shows what its "
                                     "copies would share in the kernel; run two workers or more.");
    if (run->workers > 1 && run->log->cpu_count == 1)
        warnings_add_doubt(
            warnings, "on one CPU, some of what each CPU keeps for itself looks "
                      "shared, so it may do better than this; give the guest two CPUs or more.");
    if (run->cross_calls >= many)
        warnings_add_doubt(warnings,
                           "its CPUs interrupt each other %zu times, as they do to flush "
                           "address translations, and that cost grows with the CPUs; measure it on "
                           "the CPUs that you have.",
                           (size_t)run->cross_calls);
    if (run->shared_user_atomics >= many)
        warnings_add_doubt(
            warnings, "its tasks share atomics in user space, which may be locks "
                      "that are replayed only as cache lines; run it with --deep to find out.");
    if (run->waits >= FEWEST_EVENTS)
        warnings_add_doubt(warnings,
                           "its tasks wait for each other, and only the %zu waits that "
                           "happened in the guest are known; run it without --kernel for those.",
                           (size_t)run->waits);
    if (4 * run->background_steps > run->programs_steps &&
        run->background_steps > 100 * (uint64_t)USUAL_STEPS)
        warnings_add_doubt(warnings,
                           "the kernel's own threads do %.0f%% as much work as its tasks, "
                           "and are left out; measure it on the CPUs that you have.",
                           100.0 * (double)run->background_steps / (double)run->programs_steps);
    if (run->log->is_full && run->commits == 0)
        warnings_add_doubt(warnings,
                           "the tracer's log filled up, so only the start of the run is in "
                           "the trace; give it less to do, or mark its transactions.");
}

static void warn(const KernelRun *run, const Emulation *emulation, KernelTiming timing,
                 Warnings *warnings) {
    warn_of_doubts(run, warnings);
    if (emulation->log->is_full && run->commits > 0)
        warnings_add(
            warnings,
            "The tracer's log filled up, so the trace has only the first %zu transactions.",
            (size_t)run->commits);
    if (!emulation->keeps_time)
        warnings_add(
            warnings,
            "Timers and interrupts did not keep their place in instruction time, since QEMU "
            "%.1f cannot count for several CPUs; 8.1 and later can. So the clock's ticks are "
            "left out, and sleeps and I/O may be too long.",
            emulation->qemu_version);
    if (!timing.is_step_given)
        warnings_add(
            warnings,
            "An instruction is taken to last %.2g ns, from this machine's clock "
            "speed, which may be off by a factor of two. If you know better, give it with --step.",
            timing.step_ns);
}

/* A history's sites are numbered from 1. */
static const char **list_sites(const KernelImport *import) {
    const char **sites =
        ARENA_NEW(&import->history->arena, const char *, import->site_names.count + 1);
    for (size_t i = 0; sites && i < import->site_names.count; i++)
        sites[i + 1] = import->site_names.items[i];
    import->history->has_failed |= !sites;
    return sites;
}

static bool import_run(KernelImport *import, const Emulation *emulation, Error *error) {
    if (!kernel_extract(&import->run))
        return FAIL_NO_MEMORY(error);
    if (import->run.programs_steps == 0)
        return FAIL(error, ERROR_SYSTEM,
                    "%s: cannot trace this kernel: the command was never seen to run",
                    emulation->image);
    kernel_judge_sharing(&import->run, import->symbols);
    add_objects(import);
    add_tasks(import);
    add_paths(import);
    return true;
}

bool observe_kernel(Observation *observation, const Emulation *emulation, KernelTiming timing,
                    Error *error) {
    TraceFacts *facts = &observation->facts;
    KernelImport import = {{emulation->log, .keeps_time = emulation->keeps_time},
                           &emulation->symbols,
                           &observation->history,
                           timing.step_ns,
                           .atomic_ns = steps_from_ticks(facts->costs.usual.atomic_cost)};
    observation->history.has_kernel = true;
    bool is_imported = import_run(&import, emulation, error);
    warn(&import.run, emulation, timing, &observation->summary.warnings);
    facts->sites = list_sites(&import);
    facts->end = emulation->end;
    facts->work_ns = 1;
    kernel_run_free(&import.run);
    number_map_free(&import.sites);
    free(import.site_names.items);
    return is_imported;
}
