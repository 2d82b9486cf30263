#include "capture/sources/qemu/export.h"

#include <math.h>

#include "base/text.h"
#include "capture/sources/qemu/naming.h"

typedef struct {
    KernelRun run;
    const KernelSymbols *symbols;
    const KernelTiming *timing;
    TraceWriter writer;
    CaptureSummary *summary;
    double work_ns; /* not yet written */
    int held;       /* locks that are not private */
} KernelExporter;

/* Puts the work so far before the record, in whole nanoseconds since those store best. */
static void put(void *context, Record record) {
    KernelExporter *exporter = context;
    double work = floor(exporter->work_ns);
    if (work > 0)
        trace_write(&exporter->writer, (Record){RECORD_WORK, .amount = work});
    exporter->work_ns -= work;
    if (record.type != RECORD_WORK)
        trace_write(&exporter->writer, record);
}

/* The kernel tries for a lock where waiting for it could deadlock. */
static void put_use(KernelExporter *exporter, const Action *action) {
    const KernelObject *object = &exporter->run.objects.items[action->subject];
    RecordType type = action->is_try && exporter->held > 0 ? RECORD_ACQUIRE_NOWAIT : action->type;
    if (object->name)
        put(exporter, (Record){type, object->name,
                               .detail = kernel_site_name(exporter->symbols, action->site)});
    else if (type == RECORD_LINE_ATOMIC)
        exporter->work_ns += steps_from_ticks(exporter->timing->costs.usual.atomic_cost);
    if (object->sort != SORT_LINE && object->scope != SCOPE_PRIVATE)
        exporter->held += action_acquires(action) ? 1 : -1;
    exporter->summary->acquisitions += action_acquires(action);
}

static void put_wake_up(KernelExporter *exporter, const Action *action) {
    const WakeUp *wake_up = &exporter->run.wake_ups.items[action->subject];
    char name[64];
    snprintf(name, sizeof name, "%u wakes %u", wake_up->waker + 1, wake_up->sleeper + 1);
    if (!wake_up->is_dropped)
        put(exporter, (Record){action->type, .name = name});
}

static bool uses_object(const Action *action) {
    return action_acquires(action) || action->type == RECORD_RELEASE ||
           action_accesses_line(action);
}

static void put_action(KernelExporter *exporter, const Action *action) {
    exporter->work_ns += action->steps * exporter->timing->step_ns;
    const KernelTask *tasks = exporter->run.tasks.items;
    if (uses_object(action))
        put_use(exporter, action);
    else if (action->type == RECORD_POST || action->type == RECORD_WAIT)
        put_wake_up(exporter, action);
    else if (action->type == RECORD_SPAWN && tasks[action->subject].is_programs)
        put(exporter, (Record){RECORD_SPAWN, .name = tasks[action->subject].name});
    else if (action->type == RECORD_IOWAIT || action->type == RECORD_SLEEP)
        put(exporter, (Record){action->type, .amount = 1e3 * action->subject});
    else if (action->type == RECORD_COMMIT)
        put(exporter, (Record){.type = RECORD_COMMIT});
}

static void put_stream(KernelExporter *exporter, const KernelStream *stream) {
    FOR_EACH_ACTION (action, stream)
        put_action(exporter, action);
    put(exporter, (Record){.type = RECORD_WORK});
    exporter->work_ns = 0;
}

static void put_task(KernelExporter *exporter, const KernelTask *task) {
    put(exporter, (Record){RECORD_THREAD, .name = task->name});
    if (task->parent && exporter->run.tasks.items[task->parent - 1].is_programs)
        put(exporter, (Record){RECORD_BEGIN, .name = task->name});
    put_stream(exporter, &task->stream);
}

static void put_paths(KernelExporter *exporter) {
    for (size_t path = 0; path < PATH_COUNT; path++) {
        for (size_t i = 0; i < exporter->run.paths[path].count; i++) {
            put(exporter, (Record){RECORD_PATH, .name = KERNEL_PATH_NAMES[path]});
            put_stream(exporter, &exporter->run.paths[path].runs[i]);
        }
    }
}

static void note_uses(KernelRun *run, const KernelStream *stream) {
    FOR_EACH_ACTION (action, stream)
        if (uses_object(action))
            run->objects.items[action->subject].is_used = true;
}

static bool name_everything(KernelExporter *exporter) {
    KernelRun *run = &exporter->run;
    for (KernelTask *task = run->tasks.items; task < run->tasks.items + run->tasks.count; task++) {
        if (!task->is_programs)
            continue;
        task->name =
            make_utf8(arena_format(&run->arena, "%s/%u", run->log->task_names[task->number],
                                   ++exporter->summary->threads));
        if (!task->name)
            return false;
        note_uses(run, &task->stream);
    }
    for (size_t path = 0; path < PATH_COUNT; path++)
        for (size_t i = 0; i < run->paths[path].count; i++)
            note_uses(run, &run->paths[path].runs[i]);
    return kernel_declare_objects(run, exporter->symbols, &exporter->writer);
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

static void warn(const KernelExporter *exporter, const Emulation *emulation, Warnings *warnings) {
    warn_of_doubts(&exporter->run, warnings);
    if (emulation->log->is_full && exporter->run.commits > 0)
        warnings_add(
            warnings,
            "The tracer's log filled up, so the trace has only the first %zu transactions.",
            (size_t)exporter->run.commits);
    if (!emulation->keeps_time)
        warnings_add(
            warnings,
            "Timers and interrupts did not keep their place in instruction time, since QEMU "
            "%.1f cannot count for several CPUs; 8.1 and later can. So the clock's ticks are "
            "left out, and sleeps and I/O may be too long.",
            emulation->qemu_version);
    if (!exporter->timing->is_step_given)
        warnings_add(
            warnings,
            "An instruction is taken to last %.2g ns, from this machine's clock "
            "speed, which may be off by a factor of two. If you know better, give it with --step.",
            exporter->timing->step_ns);
}

static bool put_trace(KernelExporter *exporter, const Emulation *emulation) {
    Statements out = {.kind = TRACE_OF_LOCKS, .put = put, .context = exporter};
    put(exporter, statement_of_command(emulation->end));
    put(exporter, (Record){RECORD_UNIT, .name = "ns"});
    put(exporter, (Record){.type = RECORD_EXAMINED});
    put(exporter, (Record){.type = RECORD_KERNEL});
    statements_put_host(&out, &exporter->timing->costs);
    warn(exporter, emulation, &exporter->summary->warnings);
    warnings_put(&exporter->summary->warnings, &out);
    if (!name_everything(exporter))
        return false;
    for (size_t i = 0; i < exporter->run.tasks.count; i++)
        if (exporter->run.tasks.items[i].is_programs)
            put_task(exporter, &exporter->run.tasks.items[i]);
    put_paths(exporter);
    put(exporter, (Record){.type = RECORD_COMPLETE});
    return !exporter->summary->warnings.has_failed;
}

static bool export_run(KernelExporter *exporter, const Emulation *emulation, FILE *out,
                       Error *error) {
    if (!kernel_extract(&exporter->run))
        return FAIL_NO_MEMORY(error);
    if (exporter->run.programs_steps == 0)
        return FAIL(error, ERROR_SYSTEM,
                    "%s: cannot trace this kernel: the command was never seen to run",
                    emulation->image);
    kernel_judge_sharing(&exporter->run, exporter->symbols);
    trace_writer_open(&exporter->writer, out, header_of_recording(TRACE_OF_LOCKS), true);
    exporter->writer.has_failed |= !put_trace(exporter, emulation);
    return trace_writer_close(&exporter->writer, error);
}

bool export_kernel_trace(const Emulation *emulation, const KernelTiming *timing, FILE *out,
                         CaptureSummary *summary, Error *error) {
    KernelExporter exporter = {{emulation->log, .keeps_time = emulation->keeps_time},
                               &emulation->symbols,
                               timing,
                               .summary = summary};
    bool is_written = export_run(&exporter, emulation, out, error);
    kernel_run_free(&exporter.run);
    return is_written;
}
