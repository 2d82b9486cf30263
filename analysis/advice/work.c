#include "analysis/advice/work.h"

#include <string.h>

#include "analysis/sweep/replications.h"
#include "base/layout.h"

enum { MOST_ROUTINES = 6 };

/* Below these shares of the CPUs' time and of the blame, a replay would show no gain. */
static const double LEAST_VACANCY = 0.02, LEAST_BLAME = 0.05;

/* With fewer threads in it, on average, a routine is serial. */
static const double SERIAL_THREADS = 1.5;

/* Like threads differ by this much in any recording. */
static const double LEAST_UNEVEN_GAIN = 1.1;

typedef struct {
    Trials *trials;
    Run base;
    AdviceList *list;
    Results *results;
} WorkSearch;

/* The trial's groups, to be changed; or NULL. */
static Group *add_trial(WorkSearch *search, Advice advice) {
    Trials *trials = search->trials;
    const Model *model = trials->base.model;
    Group *groups = ARENA_NEW(trials->arena, Group, model->group_count);
    bool is_listed = groups && advice.action && ARRAY_PUSH(*search->list, advice);
    Trial *trial = trials_add(trials, model, is_listed ? advice.set : NULL);
    if (!trial)
        return NULL;
    trial->model->groups = memcpy(groups, model->groups, model->group_count * sizeof *groups);
    return groups;
}

static bool is_uneven(const RoutineUse *use) {
    return use->seconds >= SERIAL_THREADS * use->span &&
           use->seconds < NEARLY_LINEAR * use->most_threads * use->span;
}

static bool leaves_cpus_idle(const WorkSearch *search, const RoutineUse *use) {
    double capacity = search->base.cpus * search->base.elapsed / search->base.replications *
                      search->base.step_ns / 1e9;
    return use->vacancy > LEAST_VACANCY * capacity &&
           (use->seconds < SERIAL_THREADS * use->span || is_uneven(use));
}

static int compare_vacancies(const void *left, const void *right) {
    const RoutineUse *a = *(const RoutineUse *const *)left;
    const RoutineUse *b = *(const RoutineUse *const *)right;
    return a->vacancy != b->vacancy ? ORDER_OF(b->vacancy, a->vacancy) : ORDER_OF(a, b);
}

static const char *action_for(const RoutineUse *use, Arena *arena) {
    const char *name = use->routine.name;
    if (strcmp(name, EXIT_ROUTINE) == 0)
        return "Free the memory in the threads that used it, or use huge pages, to shorten the "
               "process's exit";
    if (strcmp(name, COLLECTOR_ROUTINE) == 0)
        return "Shorten the garbage collection: allocate less, allow a larger heap, or choose a "
               "parallel collector";
    if (strcmp(name, COMPILER_ROUTINE) == 0)
        return "Shorten the compilation: run for longer, or leave the warm-up out with --delay";
    if (is_uneven(use))
        return arena_format(arena, "Even out the threads' shares of %s, as by smaller tasks", name);
    return arena_format(arena, "Share the work of %s out among the threads", name);
}

static bool try_spreading(WorkSearch *search, const RoutineUse *use) {
    Arena *arena = search->trials->arena;
    const char *name = use->routine.name;
    const char *prefix = search->trials->base.model->group_count > 1 ? "workload[1]" : "workload";
    Advice advice = {
        arena_format(arena, "%s", name),  "spread",
        "its work can be divided evenly", arena_format(arena, "%s.spread=%s", prefix, name),
        .sort = ADVICE_FOR_ROUTINE,       action_for(use, arena)};
    const char *callers =
        use->routine.callers ? arena_format(arena, "%s", use->routine.callers) : NULL;
    Group *groups = advice.lock ? add_trial(search, advice) : NULL;
    if (!groups)
        return FAIL_NO_MEMORY(search->trials->error);
    groups->spread_routine = (uint32_t)(use - search->base.routines) + 1;
    search->results->serial[search->results->serial_count++] =
        (SerialRoutine){advice.lock,
                        callers,
                        advice.set,
                        use->seconds,
                        use->start,
                        use->end,
                        .is_uneven = is_uneven(use)};
    return true;
}

static bool try_routines(WorkSearch *search) {
    const Run *base = &search->base;
    const RoutineUse **order =
        ARENA_NEW(search->trials->arena, const RoutineUse *, base->routine_count);
    search->results->serial = ARENA_NEW(search->trials->arena, SerialRoutine, MOST_ROUTINES);
    if (!order || !search->results->serial)
        return FAIL_NO_MEMORY(search->trials->error);
    size_t count = 0;
    for (size_t i = 0; i < base->routine_count; i++)
        if (base->limit.locks < 1 - LEAST_BLAME && leaves_cpus_idle(search, &base->routines[i]))
            order[count++] = &base->routines[i];
    qsort(order, count, sizeof(const RoutineUse *), compare_vacancies);
    for (size_t i = 0; i < count && i < MOST_ROUTINES; i++)
        if (!try_spreading(search, order[i]))
            return false;
    return true;
}

static bool try_half_the_traffic(WorkSearch *search, uint32_t number) {
    Arena *arena = search->trials->arena;
    const Model *model = search->trials->base.model;
    const char *where =
        limit_is(search->base.limit, LIMIT_MEMORY) ? search->base.limit.where : NULL;
    double scale = model->groups[number].traffic_scale / 2;
    const char *change = arena_format(arena, "traffic_scale=%.15g", scale);
    const char *set = !change ? NULL
                      : model->group_count > 1
                          ? arena_format(arena, "workload[%u].%s", number + 1, change)
                          : arena_format(arena, "workload.%s", change);
    Advice advice = {"memory",
                     change,
                     "the work takes as long as now on an idle machine",
                     set,
                     .sort = ADVICE_FOR_MEMORY,
                     arena_format(arena,
                                  "Move half as much data%s%s, as by working in blocks that "
                                  "fit the cache, or with smaller types",
                                  where ? " in " : "", where ? where : "")};
    Group *groups = add_trial(search, advice);
    if (groups)
        groups[number].traffic_scale = scale;
    return groups != NULL;
}

static bool try_every_socket(WorkSearch *search) {
    Advice advice = {
        "memory",
        "fill=sockets",
        "each thread's data is in its own socket's memory",
        "machine.fill=sockets",
        .sort = ADVICE_FOR_MEMORY,
        "Spread the threads over the sockets, as with OMP_PROC_BIND=spread or numactl"};
    if (!add_trial(search, advice))
        return false;
    search->trials->items.items[search->trials->items.count - 1].model->machine.fill = FILL_SOCKETS;
    return true;
}

static bool try_memory(WorkSearch *search) {
    const Model *model = search->trials->base.model;
    if (search->base.limit.memory < LEAST_BLAME)
        return true;
    for (uint32_t i = 0; i < model->group_count; i++)
        if (model->groups[i].code.program->flows.count > 0 && !try_half_the_traffic(search, i))
            return false;
    return model->machine.sockets < 2 || model->machine.fill == FILL_SOCKETS ||
           try_every_socket(search);
}

static int compare_gains(const void *left, const void *right) {
    const SerialRoutine *a = left;
    const SerialRoutine *b = right;
    return a->gain != b->gain ? ORDER_OF(b->gain, a->gain) : strcmp(a->name, b->name);
}

/* The routines' trials come first. */
static void note_gains(WorkSearch *search, size_t first_trial, size_t first_advice) {
    Results *results = search->results;
    size_t kept = 0;
    for (size_t i = 0; first_advice + i < search->list->count; i++) {
        Advice *advice = &search->list->items[first_advice + i];
        const Run *run = &search->trials->items.items[first_trial + i].run;
        advice->gain = run->throughput / search->base.throughput;
        advice->gain_ci95 =
            run->replications > 0 ? replications_gain_ci95(run, &search->base) : NAN;
        if (i < results->serial_count && results->serial[i].is_uneven &&
            advice->gain < LEAST_UNEVEN_GAIN)
            advice->gain = 1;
        if (i < results->serial_count && advice_is_worthwhile(advice)) {
            results->serial[kept] = results->serial[i];
            results->serial[kept++].gain = advice->gain;
        }
    }
    results->serial_count = kept;
    qsort(results->serial, kept, sizeof *results->serial, compare_gains);
}

static bool note_course(WorkSearch *search) {
    Results *results = search->results;
    if (!search->base.routines)
        return true;
    if (!(results->course = ARENA_NEW(search->trials->arena, Slice, RUN_SLICES)))
        return FAIL_NO_MEMORY(search->trials->error);
    for (results->slice_count = 0; results->slice_count < RUN_SLICES; results->slice_count++)
        results->course[results->slice_count] =
            (Slice){(double)results->slice_count / RUN_SLICES / search->base.throughput,
                    search->base.busy_cpus[results->slice_count]};
    return true;
}

bool try_changes_to_work(Trials *trials, AdviceList *list, Results *results) {
    WorkSearch search = {trials, trials->items.items[0].run, list, results};
    size_t first_trial = trials->items.count;
    size_t first_advice = list->count;
    if (!try_routines(&search) || !try_memory(&search) || !trials_run(trials))
        return false;
    note_gains(&search, first_trial, first_advice);
    return note_course(&search);
}
