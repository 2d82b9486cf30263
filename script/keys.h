/* Every key of a scenario. The enums number those that code refers to. */
#pragma once

#include "script/fields.h"

extern const Section TOP_KEYS, MACHINE_KEYS, SCHEDULER_KEYS, LOCK_KEYS, GROUP_KEYS, RUN_KEYS;

enum {
    TOP_MACHINE,
    TOP_SCHEDULER,
    TOP_LOCKS,
    TOP_WORKLOAD,
    TOP_RUN,
    TOP_CPUS, /* `adjust` may return the keys before this one */
    TOP_NAME, /* and a variant, those before this one */
    TOP_VARIANTS,
    TOP_ADJUST,
};

enum {
    MACHINE_PRESET,
    MACHINE_DESCRIPTION,
    MACHINE_WARNING,
    MACHINE_STEP_NS,
    MACHINE_CLUSTER_TRANSFER,
    MACHINE_SOCKET_TRANSFER,
    MACHINE_LOCAL_WAKE_COST,
    MACHINE_ATOMIC_COST,
    MACHINE_WAKE_COST,
    MACHINE_CONTEXT_SWITCH,
    MACHINE_LOCK_COST,
    MACHINE_SYSCALL_COST,
    MACHINE_CORE_BANDWIDTH,
};

/* The scheduler's first keys are its kernel paths, in the order of KernelPath. */

enum { LOCK_KIND, LOCK_PREEMPT, LOCK_SPIN_TIME };

enum {
    GROUP_NAME,
    GROUP_TRANSACTION,
    GROUP_TRACE,
    GROUP_REPLAY,
    GROUP_THREADS,
    GROUP_THREADS_PER_CPU,
    GROUP_PIN,
    GROUP_SPREAD,
};

enum { RUN_TRANSACTIONS, RUN_WARMUP, RUN_REPLICATIONS, RUN_SEED };
