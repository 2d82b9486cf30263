/* Decides which task runs where, and which CPUs a wake-up interrupts. It knows nothing of time:
 * cpu/kernel.c carries its decisions out.
 *
 * Its one promise: while a CPU sits idle and uncalled, there are at least as many CPUs on their way
 * to the run queues as there are tasks that it could run. So no wake-up is lost. */
#pragma once

#include "sched/cpu_set.h"
#include "sched/task.h"
#include "sim/model.h"

typedef enum {
    CPU_IDLE,
    CPU_CALLED,  /* idle, with an IPI on its way */
    CPU_LOOKING, /* in the kernel with no task; it checks the queues before it idles */
    CPU_BUSY,
} CpuState;

typedef struct {
    TaskList pinned;
    TaskList movable; /* under a global queue, only CPU 0's is used */
    CpuState state;
} RunQueue;

typedef struct {
    SchedulerSpec spec;
    uint32_t cpu_count;
    RunQueue *queues;
    CpuSet idle;
    CpuSet with_movable_tasks; /* the CPUs whose queues have a movable task */
    uint32_t seekers;          /* CPUs called or looking */
    uint32_t movable_tasks;
    uint64_t next_turn;
    uint32_t *targets;
    Random random;
} Scheduler;

/* The CPUs that must get an IPI. Valid until the scheduler's next call. */
typedef struct {
    const uint32_t *cpus;
    uint32_t count;
} IpiTargets;

/* All CPUs start idle. Returns false if memory runs out. */
bool scheduler_init(Scheduler *scheduler, SchedulerSpec spec, uint32_t cpus, Random random,
                    Arena *arena);

void scheduler_set_state(Scheduler *scheduler, uint32_t cpu, CpuState state);

/* Queues a task for its CPU, and tells no one. */
void scheduler_enqueue(Scheduler *scheduler, Task *task);

IpiTargets scheduler_wake(Scheduler *scheduler, Task *task, uint32_t waker);

/* Whether a task that woke now would find no CPU free for it, and its last one busy. */
bool scheduler_must_queue(const Scheduler *scheduler, const Task *task);

/* Wakes such a task at the head of its last CPU's queue, and interrupts that CPU. */
IpiTargets scheduler_preempt(Scheduler *scheduler, Task *task, uint32_t waker);

/* Whether scheduler_pick would find a task. */
bool scheduler_has_task(const Scheduler *scheduler, uint32_t cpu);

/* Takes the task that has waited longest for this CPU, or returns NULL. */
Task *scheduler_pick(Scheduler *scheduler, uint32_t cpu);

/* To follow a pick. A CPU that takes a pinned task may strand the movable one that it was called
 * for or was running, and then an idle CPU must be told. */
IpiTargets scheduler_rebalance(Scheduler *scheduler, uint32_t cpu);
