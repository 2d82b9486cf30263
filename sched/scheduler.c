#include "sched/scheduler.h"

bool scheduler_init(Scheduler *scheduler, SchedulerSpec spec, uint32_t cpus, Random random,
                    Arena *arena) {
    *scheduler = (Scheduler){
        .spec = spec,
        .cpu_count = cpus,
        .queues = ARENA_NEW(arena, RunQueue, cpus),
        .targets = ARENA_NEW(arena, uint32_t, cpus),
        .random = random,
    };
    for (uint32_t cpu = 0; cpu < cpus; cpu++)
        cpu_set_add(&scheduler->idle, cpu);
    return scheduler->queues && scheduler->targets;
}

static bool is_seeking(CpuState state) {
    return state == CPU_CALLED || state == CPU_LOOKING;
}

static bool is_halted(const Scheduler *scheduler, uint32_t cpu) {
    CpuState state = scheduler->queues[cpu].state;
    return state == CPU_IDLE || state == CPU_CALLED;
}

void scheduler_set_state(Scheduler *scheduler, uint32_t cpu, CpuState state) {
    RunQueue *queue = &scheduler->queues[cpu];
    scheduler->seekers += is_seeking(state);
    scheduler->seekers -= is_seeking(queue->state);
    if (state == CPU_IDLE)
        cpu_set_add(&scheduler->idle, cpu);
    else if (queue->state == CPU_IDLE)
        cpu_set_remove(&scheduler->idle, cpu);
    queue->state = state;
}

static uint32_t home_queue(const Scheduler *scheduler, uint32_t cpu) {
    return scheduler->spec.queues == QUEUES_PER_CPU ? cpu : 0;
}

static void enqueue(Scheduler *scheduler, Task *task, bool goes_first) {
    uint32_t home = home_queue(scheduler, task->cpu);
    TaskList *list =
        task->is_pinned ? &scheduler->queues[task->cpu].pinned : &scheduler->queues[home].movable;
    task->queued_as = goes_first ? 0 : scheduler->next_turn++;
    if (goes_first)
        task_list_push_first(list, task);
    else
        task_list_push(list, task);
    if (task->is_pinned)
        return;
    cpu_set_add(&scheduler->with_movable_tasks, home);
    scheduler->movable_tasks++;
}

void scheduler_enqueue(Scheduler *scheduler, Task *task) {
    enqueue(scheduler, task, false);
}

static void call(Scheduler *scheduler, IpiTargets *targets, uint32_t cpu) {
    if (is_halted(scheduler, cpu))
        scheduler_set_state(scheduler, cpu, CPU_CALLED);
    scheduler->targets[targets->count++] = cpu;
}

static void call_if_notified(Scheduler *scheduler, IpiTargets *targets, uint32_t cpu,
                             uint32_t waker) {
    if (cpu != waker && (scheduler->spec.notify == NOTIFY_ALL || is_halted(scheduler, cpu)))
        call(scheduler, targets, cpu);
}

/* The first target wins the race to the queue, so the order starts at a random CPU. */
static void broadcast(Scheduler *scheduler, IpiTargets *targets, uint32_t waker) {
    uint32_t start = random_below(&scheduler->random, scheduler->cpu_count);
    for (uint32_t i = 0; i < scheduler->cpu_count; i++)
        call_if_notified(scheduler, targets, (start + i) % scheduler->cpu_count, waker);
}

/* A waker with no thread of its own takes the task; else its last CPU, or the next idle one. */
static void call_one(Scheduler *scheduler, IpiTargets *targets, Task *task, uint32_t waker) {
    bool waker_is_free = scheduler->queues[waker].state == CPU_LOOKING &&
                         scheduler->movable_tasks < scheduler->seekers;
    uint32_t idle = cpu_set_next(&scheduler->idle, task->cpu);
    if (waker_is_free) {
        task->cpu = waker;
    } else if (idle != NO_CPU) {
        task->cpu = idle;
        call(scheduler, targets, idle);
    }
}

IpiTargets scheduler_wake(Scheduler *scheduler, Task *task, uint32_t waker) {
    IpiTargets targets = {.cpus = scheduler->targets};
    if (task->is_pinned)
        call_if_notified(scheduler, &targets, task->cpu, waker);
    else if (scheduler->spec.notify == NOTIFY_ONE)
        call_one(scheduler, &targets, task, waker);
    else
        broadcast(scheduler, &targets, waker);
    scheduler_enqueue(scheduler, task);
    return targets;
}

bool scheduler_must_queue(const Scheduler *scheduler, const Task *task) {
    return scheduler->queues[task->cpu].state == CPU_BUSY &&
           (task->is_pinned || (cpu_set_next(&scheduler->idle, 0) == NO_CPU &&
                                scheduler->seekers <= scheduler->movable_tasks));
}

IpiTargets scheduler_preempt(Scheduler *scheduler, Task *task, uint32_t waker) {
    IpiTargets targets = {.cpus = scheduler->targets};
    enqueue(scheduler, task, true);
    if (task->cpu != waker)
        call(scheduler, &targets, task->cpu);
    return targets;
}

/* The queue from which a CPU would take a movable task. It steals only if it has nothing else. */
static uint32_t source_queue(const Scheduler *scheduler, uint32_t cpu) {
    uint32_t home = home_queue(scheduler, cpu);
    if (scheduler->queues[home].movable.first)
        return home;
    const RunQueue *own = &scheduler->queues[cpu];
    bool may_steal = own->state != CPU_BUSY && !own->pinned.first;
    return may_steal ? cpu_set_next(&scheduler->with_movable_tasks, cpu) : NO_CPU;
}

bool scheduler_has_task(const Scheduler *scheduler, uint32_t cpu) {
    return scheduler->queues[cpu].pinned.first || source_queue(scheduler, cpu) != NO_CPU;
}

Task *scheduler_pick(Scheduler *scheduler, uint32_t cpu) {
    TaskList *pinned = &scheduler->queues[cpu].pinned;
    uint32_t source = source_queue(scheduler, cpu);
    if (source == NO_CPU)
        return task_list_pop(pinned);
    TaskList *movable = &scheduler->queues[source].movable;
    if (pinned->first && pinned->first->queued_as < movable->first->queued_as)
        return task_list_pop(pinned);
    Task *task = task_list_pop(movable);
    if (!movable->first)
        cpu_set_remove(&scheduler->with_movable_tasks, source);
    scheduler->movable_tasks--;
    return task;
}

IpiTargets scheduler_rebalance(Scheduler *scheduler, uint32_t cpu) {
    IpiTargets targets = {.cpus = scheduler->targets};
    uint32_t idle = cpu_set_next(&scheduler->idle, cpu);
    if (idle != NO_CPU && scheduler->movable_tasks > scheduler->seekers)
        call(scheduler, &targets, idle);
    return targets;
}
