/* A few CPUs stand for many, so it matters which objects all of those would share. */
#include <string.h>

#include "capture/sources/qemu/run.h"

enum { CHANGES_OF_A_LASTING_OBJECT = 32, FEWEST_WRITES = 8 };

/* Per-CPU variables lie at small offsets from each CPU's own base, and dynamic ones follow them. */
enum { PER_CPU_BYTES = 256 * 1024 };

const KernelSymbol *per_cpu_symbol_of(const KernelRun *run, const KernelSymbols *symbols,
                                      uint64_t address, uint64_t *offset) {
    for (uint32_t cpu = 0; cpu < run->log->cpu_count; cpu++) {
        uint64_t place = address - run->log->cpu_offsets[cpu];
        const KernelSymbol *symbol =
            place - run->log->layout.run_queues + PER_CPU_BYTES < 2 * (uint64_t)PER_CPU_BYTES &&
                    (place < PER_CPU_BYTES || place >= KERNEL_TEXT)
                ? kernel_symbol_at(symbols, place)
                : NULL;
        if (symbol) {
            *offset = place - symbol->address;
            return symbol;
        }
    }
    return NULL;
}

typedef void Visitor(KernelRun *run, uint32_t task, KernelAction *action);

/* With commit marks, that is what lies between a task's first and its last. */
static void visit_steady_work(KernelRun *run, Visitor *visit) {
    for (uint32_t number = 0; number < run->tasks.count; number++) {
        const KernelTask *task = &run->tasks.items[number];
        uint32_t commits = 0;
        FOR_EACH_ACTION (action, &task->stream) {
            if (task->is_programs &&
                (run->commits == 0 || (commits > 0 && commits < task->commits)))
                visit(run, number, action);
            commits += action->type == EVENT_COMMIT;
        }
    }
}

static void count_use(KernelRun *run, uint32_t task, KernelAction *action) {
    if (action->type != EVENT_ACQUIRE && !action_accesses_line(action))
        return;
    KernelObject *object = &run->objects.items[action->subject];
    vote_for(&object->tasks, task);
    vote_for(&object->cpus, action->cpu);
    object->writes += action->type != EVENT_READ;
    run->has_several_cpus |= vote_changes(object->cpus) >= CHANGES_OF_A_LASTING_OBJECT;
}

/* A short-lived object is shared if one task makes it and another uses it. */
static bool is_divided(Vote users) {
    return vote_changes(users) >= CHANGES_OF_A_LASTING_OBJECT ||
           8 * vote_changes(users) > users.count;
}

static bool changes_hands(const KernelRun *run, const KernelObject *object) {
    return is_divided(object->tasks) && (is_divided(object->cpus) || !run->has_several_cpus) &&
           (object->writes >= FEWEST_WRITES || 16 * object->writes > object->tasks.count);
}

static ObjectScope scope_of(const KernelRun *run, const KernelSymbols *symbols,
                            const KernelObject *object) {
    uint64_t offset;
    const KernelSymbol *per_cpu = per_cpu_symbol_of(run, symbols, object->address, &offset);
    bool is_line = object->sort == SORT_LINE;
    if (per_cpu)
        return per_cpu->address == run->log->layout.run_queues && !is_line ? SCOPE_PER_CPU
                                                                           : SCOPE_PRIVATE;
    if (object->address >= FIXED_MAP ||
        strcmp(run->log->caches[object->cache].name, "task_struct") == 0)
        return SCOPE_PRIVATE;
    bool is_static = object->address >= KERNEL_TEXT;
    bool is_written_by_one = run->workers == 1 && object->writes >= FEWEST_WRITES;
    return changes_hands(run, object) || (is_static && (!is_line || is_written_by_one))
               ? SCOPE_SHARED
               : SCOPE_PRIVATE;
}

static void count_sharing(KernelRun *run, uint32_t task, KernelAction *action) {
    (void)task;
    run->waits += action->type == EVENT_TAKE;
    if (action->type == EVENT_ATOMIC && !action->site)
        run->shared_user_atomics += run->objects.items[action->subject].scope == SCOPE_SHARED;
}

static void drop_wait(KernelRun *run, uint32_t task, KernelAction *action) {
    (void)task;
    if (action->type == EVENT_TAKE)
        run->wake_ups.items[action->subject].is_dropped = true;
}

/* In a replay the waker might need one of those locks first. */
static void drop_waits_under_locks(KernelRun *run, const KernelTask *task) {
    int held = 0;
    FOR_EACH_ACTION (action, &task->stream) {
        if ((action->type == EVENT_ACQUIRE || action->type == EVENT_RELEASE) &&
            run->objects.items[action->subject].scope != SCOPE_PRIVATE)
            held += action->type == EVENT_ACQUIRE ? 1 : -1;
        if (held > 0)
            drop_wait(run, 0, action);
    }
}

void kernel_judge_sharing(KernelRun *run, const KernelSymbols *symbols) {
    for (size_t i = 0; i < run->tasks.count; i++)
        run->workers +=
            run->commits > 0 ? run->tasks.items[i].commits > 1 : run->tasks.items[i].is_programs;
    visit_steady_work(run, count_use);
    for (size_t i = 0; i < run->objects.count; i++)
        run->objects.items[i].scope = (uint8_t)scope_of(run, symbols, &run->objects.items[i]);
    visit_steady_work(run, count_sharing);
    if (run->waits <
        run->commits / 100) { /* so few are accidents, and would keep it from being cloned */
        visit_steady_work(run, drop_wait);
        run->waits = 0;
    }
    for (size_t i = 0; i < run->tasks.count; i++)
        drop_waits_under_locks(run, &run->tasks.items[i]);
}
