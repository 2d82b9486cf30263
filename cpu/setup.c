#include "cpu/setup.h"

#include <stdlib.h>

#include "cpu/fairness.h"
#include "cpu/holds.h"
#include "cpu/kernel.h"
#include "cpu/locking.h"
#include "cpu/replay.h"
#include "locks/kinds.h"
#include "sim/excerpt_model.h"

enum {
    STREAM_TIES,
    STREAM_SCHEDULER,
    STREAM_TRANSACTIONS,
    STREAM_THREADS,
    STREAM_KERNEL,
    STREAM_CACHE
};

typedef struct {
    Simulation *sim;
    uint64_t seed;
    Site *lock_templates;      /* for each lock of the model, what all its sites have in common */
    NamedCounters **site_rows; /* for each site of the model */
    size_t crowded_locks;
} Setup;

static bool is_plain(const Simulation *sim, const LockSpec *spec) {
    const Machine *machine = &sim->model->machine;
    Ticks costs = machine->lock_cost + machine->sibling_transfer + machine->line_transfer +
                  machine->cluster_transfer + spec->hand_over;
    return spec->kind == &SPIN_LOCK && spec->hold_scale == 1 && spec->lines == 0 && costs == 0 &&
           !sim->world.cache.topology.spans_sockets && !sim->has_slowdown;
}

static bool init_world(const Setup *setup, LockWorld *world) {
    Simulation *sim = setup->sim;
    *world = (LockWorld){.machine = &sim->model->machine,
                         .cache.random = random_stream(setup->seed, STREAM_CACHE),
                         .on_cpus = ARENA_NEW(&sim->arena, Contender *, sim->cpu_count),
                         .owner = sim,
                         .signal = locking_signal,
                         .grant = locking_grant};
    return world->on_cpus && cache_init(&world->cache, world->machine, sim->cpu_count, &sim->arena);
}

static bool give_own_world(const Setup *setup, Site *template, size_t crowded_locks) {
    Simulation *sim = setup->sim;
    LockWorld *world = template->world = ARENA_NEW(&sim->arena, LockWorld, 1);
    sim->scales_costs = true;
    return world && init_world(setup, world) &&
           crowds_init(&world->crowds, &world->cache.topology, sim->cpu_count, crowded_locks,
                       &sim->arena);
}

static bool make_lock(Setup *setup, const LockSpec *spec, Site *template) {
    Simulation *sim = setup->sim;
    *template = (Site){.spec = spec,
                       .world = &sim->world,
                       .shards = 1,
                       .may_sleep = spec->kind->may_sleep,
                       spec->kind->acquire,
                       spec->kind->release};
    if (spec->is_removed)
        return true;
    template->holds = &sim->durations[2 * sim->run->lock_count];
    template->waits = template->holds + 1;
    template->row = &sim->run->locks[sim->run->lock_count++];
    *template->row = (LockResult){.name = spec->name,
                                  .kind = spec->kind->name,
                                  .sharing = sharing_of(spec),
                                  .shortening = spec->shortening,
                                  .stands_for = (uint32_t)spec->stands_for,
                                  .nested_in = spec->nested_in};
    template->holds->histogram = &template->row->holds;
    template->waits->histogram = &template->row->waits;
    if (spec->is_private)
        return true;
    sim->has_switch_watchers |= spec->kind->on_switch != NULL;
    template->shards = spec->is_per_cpu ? sim->cpu_count : (uint32_t)spec->shards;
    template->is_plain = is_plain(sim, spec);
    sim->has_plain_locks |= template->is_plain;
    template->is_usual = !template->is_plain && spec->stands_for == 0 && spec->shortening == 1 &&
                         spec->hold_scale == 1 && spec->hand_over == 0;
    template->is_simple = template->is_plain &&template->shards == 1;
    size_t count = (size_t)spec->members * template->shards;
    if (spec->stands_for > 0 && !give_own_world(setup, template, spec->kind->has_crowd ? count : 0))
        return false;
    Line *lines = NULL;
    if ((spec->is_line || spec->lines > 0) &&
        !(lines = cache_new_lines(&sim->world.cache, count, &sim->arena)))
        return false;
    if (spec->is_line) {
        template->lines = lines;
        return true;
    }
    setup->crowded_locks += spec->kind->has_crowd ? count : 0;
    template->locks = ARENA_NEW(&sim->arena, Lock, count);
    for (size_t i = 0; template->locks && i < count; i++)
        lock_init(&template->locks[i], spec, lines ? &lines[i] : NULL);
    return template->locks != NULL;
}

static bool make_site_rows(Setup *setup) {
    const Model *model = setup->sim->model;
    for (uint32_t i = 0; i < model->site_count; i++) {
        LockResult *row = setup->lock_templates[model->sites[i].lock].row;
        if (row)
            row->site_count++;
    }
    for (uint32_t i = 0; i < model->site_count; i++) {
        LockResult *row = setup->lock_templates[model->sites[i].lock].row;
        if (!row)
            continue;
        if (!row->sites) {
            row->sites = calloc(row->site_count, sizeof *row->sites);
            row->site_count = 0;
        }
        if (!row->sites)
            return false;
        setup->site_rows[i] = &row->sites[row->site_count++];
        setup->site_rows[i]->name = model->sites[i].name;
    }
    return true;
}

static size_t site_count_of(const LinkedProgram *code) {
    return code->program ? names_count(&code->program->sites) : 0;
}

static bool make_locks(Setup *setup) {
    Simulation *sim = setup->sim;
    const Model *model = sim->model;
    size_t site_count = 0;
    for (size_t path = 0; path < PATH_COUNT; path++)
        site_count += site_count_of(&model->paths[path]);
    for (size_t group = 0; group < model->group_count; group++)
        site_count += site_count_of(&model->groups[group].code);
    sim->sites = ARENA_NEW(&sim->arena, Site, site_count);
    sim->run->locks = calloc((size_t)model->lock_count + 1, sizeof(LockResult));
    setup->lock_templates = ARENA_NEW(&sim->arena, Site, model->lock_count);
    setup->site_rows = ARENA_NEW(&sim->arena, NamedCounters *, model->site_count);
    sim->durations = ARENA_NEW(&sim->arena, Durations, 2 * (size_t)model->lock_count);
    sim->stalls_under = ARENA_NEW(&sim->arena, double, model->lock_count);
    if (!sim->sites || !sim->stalls_under || !sim->durations || !sim->run->locks ||
        !setup->lock_templates || !setup->site_rows)
        return false;
    for (uint32_t i = 0; i < model->lock_count; i++)
        if (!make_lock(setup, &model->locks[i], &setup->lock_templates[i]))
            return false;
    return make_site_rows(setup) && crowds_init(&sim->world.crowds, &sim->world.cache.topology,
                                                sim->cpu_count, setup->crowded_locks, &sim->arena);
}

static Site *make_sites(Setup *setup, const LinkedProgram *code) {
    Simulation *sim = setup->sim;
    Site *sites = sim->sites + sim->site_count;
    for (size_t i = 0; i < site_count_of(code); i++) {
        sites[i] = setup->lock_templates[sim->model->sites[code->sites[i]].lock];
        sites[i].site_row = setup->site_rows[code->sites[i]];
        sites[i].member = code->members[i];
        const LockSpec *spec = sites[i].spec;
        if (spec->skews && !spec->spreads_evenly)
            sites[i].skew = (uint32_t)(spec->skews[sites[i].member] * UINT32_MAX);
        size_t first_shard = (size_t)sites[i].member * sites[i].shards;
        if (sites[i].locks)
            sites[i].locks += first_shard;
        if (sites[i].lines)
            sites[i].lines += first_shard;
    }
    sim->site_count += site_count_of(code);
    return sites;
}

/* A thread's draws depend on its group and its place there, not on the size of the others. */
static bool init_thread(Simulation *sim, Thread *thread, Random family, uint32_t most_held,
                        uint32_t deepest_loop) {
    thread->number = (uint32_t)(thread - sim->threads);
    Random own = random_stream(family.state, thread->number_in_group);
    thread->sampler = sampler_new(own, &sim->ziggurat);
    thread->shard_random = random_stream(own.state, 0);
    thread->slowdown = 1;
    thread->holds_end = thread->holds = ARENA_NEW(&sim->arena, Hold, most_held);
    thread->rounds_end = thread->rounds = ARENA_NEW(&sim->arena, uint32_t, deepest_loop);
    thread_rescale_work(sim, thread);
    return thread->holds && thread->rounds_end;
}

static bool make_group(Setup *setup, const Group *group, Thread *threads, uint32_t count) {
    Simulation *sim = setup->sim;
    const Program *program = group->code.program;
    Site *sites = make_sites(setup, &group->code);
    Stream *streams = pace_add_streams(sim, group, count);
    Random family = random_stream(random_stream(setup->seed, STREAM_THREADS).state,
                                  (uint64_t)(group - sim->model->groups));

    for (uint32_t i = 0; i < count; i++) {
        threads[i] = (Thread){
            .group = group, .number_in_group = i, .working_as = ACTIVITY_WORK, .streams = streams};
        if (!init_thread(sim, &threads[i], family, program->most_held, program->deepest_loop))
            return false;
    }

    for (uint32_t i = 0; i < names_count(&program->signals); i++) {
        sim->signals[group->code.signals[i]].users += count;
        sim->signals[group->code.signals[i]].number = group->code.signals[i];
    }
    return replay_start_group(sim, group, sites, threads, count);
}

static bool make_workload(Setup *setup) {
    Simulation *sim = setup->sim;
    Thread *threads = sim->threads;
    for (uint32_t i = 0; i < sim->model->group_count; i++) {
        const Group *group = &sim->model->groups[i];
        uint32_t count = (uint32_t)group_thread_count(group, sim->cpu_count);
        if (!make_group(setup, group, threads, count))
            return false;
        threads += count;
    }
    return true;
}

static bool make_hardware(Setup *setup) {
    Simulation *sim = setup->sim;
    const Machine *machine = &sim->model->machine;
    sim->leaves = ARENA_NEW(&sim->arena, uint32_t, sim->cpu_count);
    if (!sim->leaves || !init_world(setup, &sim->world))
        return false;
    Reading reading = sim->model->reading;
    sim->is_step_by_step = sim->experiment->run.is_step_by_step;
    sim->has_slowdown = reading.serial_share > 0 || reading.locked_share > 0;
    for (const Group *group = sim->model->groups;
         group < sim->model->groups + sim->model->group_count; group++)
        sim->has_slowdown |= group->code.program->flows.count > 0 || group->spread_routine;
    sim->pace.has_only_siblings = !sim->has_slowdown;
    sim->has_slowdown |= sim->world.cache.topology.has_siblings && machine->smt_slowdown != 1;
    sim->scales_costs = sim->model->sample_factor > 1;
    for (uint32_t i = 0; i < sim->cpu_count; i++) {
        uint32_t other = random_below(&sim->tie_random, i + 1);
        sim->leaves[i] = sim->leaves[other];
        sim->leaves[other] = i;
    }
    return event_queue_init(&sim->events, sim->cpu_count, &sim->arena);
}

static bool make_cpus(Setup *setup) {
    Simulation *sim = setup->sim;
    uint32_t most_held = 0;
    uint32_t deepest_loop = 0;
    for (size_t path = 0; path < PATH_COUNT; path++) {
        const Program *program = sim->model->paths[path].program;
        sim->path_sites[path] = make_sites(setup, &sim->model->paths[path]);
        most_held += program ? program->most_held : 0;
        deepest_loop += program ? program->deepest_loop : 0;
    }
    for (uint32_t i = 0; i < sim->cpu_count; i++) {
        Thread *kernel = &sim->threads[sim->thread_count + i];
        Cpu *cpu = cpu_numbered(sim, i);
        *kernel = (Thread){.number_in_group = i,
                           .working_as = ACTIVITY_OVERHEAD,

                           .cpu = cpu,
                           .contender = {.cpu = i, .is_on_cpu = true}};
        *cpu = (Cpu){.number = i,
                     .leaf = sim->leaves[i],
                     .kernel = kernel,
                     .activity = ACTIVITY_IDLE,
                     .slowdown = 1,
                     .sibling = cpu_numbered(sim, sim->world.cache.topology.places[i].next_sibling),
                     .slice_end = NEVER};
        if (!init_thread(sim, kernel, random_stream(setup->seed, STREAM_KERNEL), most_held,
                         deepest_loop))
            return false;
    }
    return true;
}

static bool can_threads_compete(const Simulation *sim) {
    CpuSet claimed = {0};
    uint32_t pinned = 0;
    for (const Thread *thread = sim->threads; thread < sim->threads + sim->thread_count; thread++) {
        if (!thread->task.is_pinned)
            continue;
        if (cpu_set_has(&claimed, thread->task.cpu))
            return true;
        cpu_set_add(&claimed, thread->task.cpu);
        pinned++;
    }
    return sim->thread_count > sim->cpu_count || (pinned > 0 && pinned < sim->thread_count);
}

/* Pinned threads get their CPUs first, the others fill what is left, and the rest queue. */
static void place_threads(Simulation *sim) {
    sim->needs_slices = can_threads_compete(sim);
    Thread *end = sim->threads + sim->thread_count;
    for (Thread *thread = sim->threads; thread < end; thread++)
        if (thread->task.is_pinned && !cpu_numbered(sim, thread->task.cpu)->thread)
            kernel_start_thread(sim, cpu_numbered(sim, thread->task.cpu), thread);
    for (Thread *thread = sim->threads; thread < end; thread++) {
        uint32_t vacant = cpu_set_next(&sim->scheduler.idle, 0);
        if (!thread->task.is_pinned && vacant != NO_CPU)
            kernel_start_thread(sim, cpu_numbered(sim, vacant), thread);
        else if (cpu_numbered(sim, thread->task.cpu)->thread != thread)
            scheduler_enqueue(&sim->scheduler, &thread->task);
    }
}

static void describe_run(Simulation *sim) {
    const Experiment *experiment = sim->experiment;
    *sim->run = (Run){
        .variant = experiment->variant,
        .cpus = sim->cpu_count,
        .threads = sim->thread_count,
        .replications = 1,
        .step_ns = sim->model->machine.step_ns,
        .model_settings = sim->model->settings,
        .run_settings = experiment->settings,
    };
}

/* An observer is shown the whole trace, at its own pace. */
static const Model *choose_model(Simulation *sim, uint32_t replication) {
    const Model *whole = sim->experiment->model;
    uint32_t cpus = sim->experiment->cpus;
    return excerpts_suit(whole, cpus, lock_may_sleep) && !sim->observer
               ? model_of_excerpt(whole, replication, lock_may_sleep, &sim->arena)
               : model_of_whole(whole, cpus, lock_may_sleep, &sim->arena);
}

bool setup_simulation(Simulation *sim, uint32_t replication) {

    uint32_t cpus = sim->cpu_count = sim->experiment->cpus;
    Setup setup = {sim, .seed = random_stream(sim->experiment->run.seed, replication).state};
    const Model *model = sim->model = choose_model(sim, replication);
    if (!model)
        return false;
    sim->thread_count = (uint32_t)model_thread_count(model, cpus);
    sim->tie_random = random_stream(setup.seed, STREAM_TIES);
    sim->transaction_random = random_stream(setup.seed, STREAM_TRANSACTIONS);
    ziggurat_init(&sim->ziggurat);
    describe_run(sim);
    sim->cpus = ARENA_NEW(&sim->arena, Cpu, cpus);
    sim->threads = ARENA_NEW(&sim->arena, Thread, (size_t)sim->thread_count + cpus);
    sim->signals = ARENA_NEW(&sim->arena, Signal, model->signal_count);
    bool is_built = sim->cpus && sim->threads && sim->signals && make_hardware(&setup) &&
                    scheduler_init(&sim->scheduler, model->scheduler, cpus,
                                   random_stream(setup.seed, STREAM_SCHEDULER), &sim->arena) &&
                    make_locks(&setup) && make_cpus(&setup) && pace_init(sim) &&
                    routines_init(sim) && make_workload(&setup) && fairness_init(sim);
    if (is_built)
        place_threads(sim);
    return is_built;
}
