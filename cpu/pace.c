#include "cpu/pace.h"

#include "cpu/holds.h"

/* Many CPUs must hear of a change, so a small one waits for more. */
static const double LEAST_CHANGE = 0.02, LEAST_MEMORY_CHANGE = 0.005;

bool pace_init(Simulation *sim) {
    const Topology *topology = &sim->world.cache.topology;
    size_t flows = 0;
    for (uint32_t i = 0; i < sim->model->group_count; i++)
        flows += sim->model->groups[i].code.program->flows.count;
    Pace *pace = &sim->pace;
    *pace = (Pace){.crowding = 1,
                   .help = 1,
                   domain_bandwidth(topology->machine),
                   ARENA_NEW(&sim->arena, Domain, topology->domain_count),
                   ARENA_NEW(&sim->arena, double, sim->cpu_count),
                   .streams = ARENA_NEW(&sim->arena, Stream, flows),
                   .has_only_siblings = pace->has_only_siblings};
    CpuPace *paces = ARENA_NEW(&sim->arena, CpuPace, sim->cpu_count);
    for (Cpu *cpu = sim->cpus; pace->domains && paces && cpu < sim->cpus + sim->cpu_count; cpu++) {
        Domain *domain = &pace->domains[topology->places[cpu->number].domain];
        cpu->pace = &paces[cpu->leaf];
        *cpu->pace = (CpuPace){.domain = domain, .next_in_domain = domain->first_cpu};
        domain->first_cpu = cpu;
    }
    return pace->domains && paces && pace->pulls && pace->streams;
}

/* Clones each have the data of one recorded thread. */
Stream *pace_add_streams(Simulation *sim, const Group *group, uint32_t threads) {
    const Program *program = group->code.program;
    DemandSetting setting = {&sim->world.cache.topology, sim->cpu_count, program->host_cache,
                             group->traffic_scale * exp(sim->model->reading.traffic)};
    Stream *first = sim->pace.streams + sim->pace.stream_count;
    for (size_t i = 0; i < program->flows.count; i++) {
        const Flow *flow = &program->flows.items[i];
        first[i] = (Stream){demand_of(flow, program->reuses.items,
                                      group_runs_once(group) ? flow->sharers : threads, setting),
                            .where = flow->where ? flow->where : group->name};
    }
    sim->pace.stream_count += program->flows.count;
    return first;
}

bool pace_may_help(const Thread *thread) {
    enum { LONG_WORK_STEPS = 500000 };
    if (thread->holds < thread->holds_end && OP_TRAITS[thread->next_op[-1].code].then_works &&
        thread->next_op[-1].value >= LONG_WORK_STEPS * (uint32_t)TICKS_PER_STEP)
        return true;
    for (const Hold *hold = thread->holds; hold < thread->holds_end; hold++)
        if (hold->lock && !hold->is_shared && !hold->site->spec->has_one_user)
            return false;
    return true;
}

static void count_traffic(Simulation *sim, Cpu *cpu) {
    Ticks work = cpu->spent[ACTIVITY_WORK] + (cpu->activity == ACTIVITY_WORK ? sim->now : 0);
    double ticks = (double)(work - cpu->pace->counted_work);
    cpu->pace->counted_work = work;
    Stream *stream = cpu->pace->stream;
    if (!stream)
        return;
    double done = ticks * sim->model->machine.core_speed / cpu->slowdown;
    stream->fetched += done * stream->demand.fetched;
    stream->written += done * stream->demand.written;
    sim->pace.memory_stalls +=
        ticks * (1 - (1 - stream->demand.crowded_out) / cpu->pace->memory_slowdown);
}

HOT_INLINE bool has_busy_sibling(const Cpu *cpu) {
    for (const Cpu *other = cpu->sibling; other != cpu; other = other->sibling)
        if (other->is_busy)
            return true;
    return false;
}

static void set_slowdown(Simulation *sim, Cpu *cpu) {
    const Machine *machine = &sim->model->machine;
    CpuPace *own = cpu->pace;
    const Demand *demand = own->stream ? &own->stream->demand : NULL;
    count_traffic(sim, cpu);
    double slowdown = sim->pace.crowding * (has_busy_sibling(cpu) ? machine->smt_slowdown : 1) *
                      (own->is_helped ? sim->pace.help : 1) * (demand ? demand->stretch : 1);
    double pull = demand && sim->pace.bandwidth > 0
                      ? (demand->fetched + demand->written) * machine->core_speed / slowdown /
                            sim->pace.bandwidth
                      : 0;
    own->domain->load += pull - own->pull;
    own->pull = pull;
    own->memory_slowdown = 1 + pull * own->domain->delay;
    cpu->slowdown = slowdown * own->memory_slowdown;
}

HOT_INLINE void take_pace(const Simulation *sim, const Cpu *cpu) {
    if (cpu->running->slowdown == cpu->slowdown)
        return;
    cpu->running->slowdown = cpu->slowdown;
    thread_rescale_work(sim, cpu->running);
}

HOT_INLINE void stretch_work(Simulation *sim, Cpu *cpu) {
    if (cpu->activity != ACTIVITY_WORK || cpu->slowdown == cpu->running->slowdown)
        return;
    Ticks from = cpu->ahead_until > sim->now ? cpu->ahead_until : sim->now;
    double left = (double)(event_queue_time_of(&sim->events, cpu->leaf) - from);
    event_queue_set(&sim->events, cpu->leaf,
                    from + round_ticks(left * cpu->slowdown / cpu->running->slowdown));
    take_pace(sim, cpu);
}

/* The one that has made the change sees to its own work. */
static void tell(Simulation *sim, Cpu *cpu, const Cpu *changer) {
    set_slowdown(sim, cpu);
    if (cpu != changer)
        stretch_work(sim, cpu);
}

static void settle_domain(Simulation *sim, Domain *domain, const Cpu *changer) {
    double settled = 1 + cube(domain->settled_load);
    if (fabs(1 + cube(domain->load) - settled) <= 3 * LEAST_MEMORY_CHANGE * settled)
        return;
    size_t count = 0;
    for (const Cpu *cpu = domain->first_cpu; cpu; cpu = cpu->pace->next_in_domain)
        if (cpu->pace->pull > 0)
            sim->pace.pulls[count++] = cpu->pace->pull;
    domain->delay = domain_delay(sim->pace.pulls, count);
    domain->settled_load = domain->load;
    for (Cpu *cpu = domain->first_cpu; cpu; cpu = cpu->pace->next_in_domain)
        if (cpu->pace->stream)
            tell(sim, cpu, changer);
}

static void hear_from(Simulation *sim, Cpu *cpu) {
    Pace *pace = &sim->pace;
    count_traffic(sim, cpu);
    pace->busy_cpus += (uint32_t)(activity_is_busy(cpu->activity) - cpu->is_busy);
    pace->helped_cpus += (uint32_t)(cpu_is_helped(cpu) - cpu->pace->is_helped);
    cpu->is_busy = activity_is_busy(cpu->activity);
    cpu->pace->is_helped = cpu_is_helped(cpu);
    cpu->pace->stream = stream_of_cpu(cpu);
}

static bool take_if_changed(double *factor, double now) {
    bool has_changed = fabs(now - *factor) > LEAST_CHANGE * *factor;
    *factor = has_changed ? now : *factor;
    return has_changed;
}

/* Returns whether either has changed. */
static bool update_common_factors(Simulation *sim) {
    Pace *pace = &sim->pace;
    Reading reading = sim->model->reading;
    double others = pace->busy_cpus > 0 ? pace->busy_cpus - 1 : 0;
    double crowding = fmax(1 + others * reading.serial_share,
                           others > 0 ? pace->busy_cpus * reading.locked_share : 1);
    double helped = pace->helped_cpus;
    bool has_help_changed =
        helped > 0 &&
        take_if_changed(&pace->help, helped / (helped + sim->cpu_count - pace->busy_cpus));
    return take_if_changed(&pace->crowding, crowding) || has_help_changed;
}

/* A CPU's own pace depends on its siblings alone, so it stays. */
HOT_INLINE void tell_siblings(Simulation *sim, Cpu *cpu) {
    cpu->is_busy = activity_is_busy(cpu->activity);
    double slowdown = sim->model->machine.smt_slowdown;
    for (Cpu *sibling = cpu->sibling; sibling != cpu; sibling = sibling->sibling) {
        sibling->slowdown = has_busy_sibling(sibling) ? slowdown : 1;
        stretch_work(sim, sibling);
    }
}

static void tell_all(Simulation *sim, Cpu *cpu) {
    if (!cpu_has_news(cpu))
        return;
    hear_from(sim, cpu);
    Cpu *end = sim->cpus + sim->cpu_count;
    if (update_common_factors(sim)) {
        for (Cpu *other = sim->cpus; other < end; other++)
            tell(sim, other, cpu);
        for (Cpu *other = sim->cpus; other < end; other++)
            settle_domain(sim, other->pace->domain, cpu);
        return;
    }
    Cpu *sibling = cpu;
    do
        tell(sim, sibling = sibling->sibling, cpu);
    while (sibling != cpu);
    if (cpu->pace->domain->load != cpu->pace->domain->settled_load)
        settle_domain(sim, cpu->pace->domain, cpu);
}

HOT_INLINE void tell_others(Simulation *sim, Cpu *cpu) {
    if (sim->pace.has_only_siblings)
        tell_siblings(sim, cpu);
    else
        tell_all(sim, cpu);
}

void pace_update(Simulation *sim, Cpu *cpu) {
    tell_others(sim, cpu);
    stretch_work(sim, cpu);
}

void pace_prepare_work(Simulation *sim, Cpu *cpu) {
    tell_others(sim, cpu);
    if (cpu->activity == ACTIVITY_WORK)
        take_pace(sim, cpu);
}

void pace_reset(Simulation *sim) {
    for (Cpu *cpu = sim->cpus; cpu < sim->cpus + sim->cpu_count; cpu++)
        cpu->pace->counted_work = 0;
    for (size_t i = 0; i < sim->pace.stream_count; i++)
        sim->pace.streams[i].fetched = sim->pace.streams[i].written = 0;
    sim->pace.memory_stalls = 0;
}

/* By Boyer and Moore's vote, which is sure only of a place that has over half. */
static const char *place_that_moves_most(const Pace *pace) {
    const char *leader = NULL;
    double lead = 0;
    for (const Stream *stream = pace->streams; stream < pace->streams + pace->stream_count;
         stream++) {
        lead += leader && strcmp(leader, stream->where) == 0 ? stream->fetched : -stream->fetched;
        leader = lead < 0 ? stream->where : leader;
        lead = fabs(lead);
    }
    return leader;
}

const char *pace_collect(Simulation *sim) {
    const Pace *pace = &sim->pace;
    const Machine *machine = &sim->model->machine;
    Run *run = sim->run;
    for (Cpu *cpu = sim->cpus; cpu < sim->cpus + sim->cpu_count; cpu++)
        count_traffic(sim, cpu);
    double seconds = run->elapsed * machine->step_ns / 1e9;
    run->memory_traffic = run->memory_written = 0;
    for (size_t i = 0; i < pace->stream_count; i++) {
        run->memory_traffic += pace->streams[i].fetched / seconds;
        run->memory_written += pace->streams[i].written / seconds;
    }
    double domains = 0;
    for (uint32_t i = 0; i < sim->world.cache.topology.domain_count; i++)
        domains += pace->domains[i].first_cpu != NULL;
    run->memory_bandwidth = machine->memory_bandwidth > 0 ? domains * machine->memory_bandwidth /
                                                                (double)machine->memory_domains
                                                          : NAN;
    return place_that_moves_most(pace);
}
