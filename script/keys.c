#include "script/keys.h"

#include "base/limits.h"

#define SECTION_OF(fields)                                                                         \
    { fields, COUNT_OF(fields) }

static const Field TOP_KEY_ROWS[] = {
    [TOP_MACHINE] = {"machine", .type = FIELD_ANY},
    [TOP_SCHEDULER] = {"scheduler", .type = FIELD_ANY},
    [TOP_LOCKS] = {"locks", .type = FIELD_ANY},
    [TOP_WORKLOAD] = {"workload", .type = FIELD_ANY},
    [TOP_RUN] = {"run", .type = FIELD_ANY},
    [TOP_CPUS] = {"cpus", .type = FIELD_ANY},
    [TOP_NAME] = {"name", .type = FIELD_TEXT},
    [TOP_VARIANTS] = {"variants", .type = FIELD_ANY},
    [TOP_ADJUST] = {"adjust", .type = FIELD_ANY},
};
const Section TOP_KEYS = SECTION_OF(TOP_KEY_ROWS);

#define MACHINE_COST(member)                                                                       \
    { #member, FIELD_DURATION, .offset = offsetof(Machine, member) }

#define MACHINE_COUNT(member, least)                                                               \
    { #member, FIELD_COUNT, offsetof(Machine, member), least, .max = MAX_CPUS }

static const char *const FILL_ORDERS[] = {"siblings", "cores", "sockets", NULL};
static const char *const EXTENSIONS[] = {"sockets", "cores", NULL};

static const Field MACHINE_KEY_ROWS[] = {
    [MACHINE_PRESET] = {"preset", .type = FIELD_TEXT},
    [MACHINE_DESCRIPTION] = {"description", .type = FIELD_TEXT},
    [MACHINE_WARNING] = {"warning", .type = FIELD_TEXT},
    [MACHINE_STEP_NS] = {"step_ns", FIELD_NUMBER, offsetof(Machine, step_ns), 1e-6, .max = 1e9},
    [MACHINE_CLUSTER_TRANSFER] = MACHINE_COST(cluster_transfer),
    [MACHINE_SOCKET_TRANSFER] = MACHINE_COST(socket_transfer),
    [MACHINE_LOCAL_WAKE_COST] = MACHINE_COST(local_wake_cost),
    [MACHINE_ATOMIC_COST] = MACHINE_COST(atomic_cost),
    [MACHINE_WAKE_COST] = MACHINE_COST(wake_cost),
    [MACHINE_CONTEXT_SWITCH] = MACHINE_COST(context_switch),
    [MACHINE_LOCK_COST] = MACHINE_COST(lock_cost),
    [MACHINE_SYSCALL_COST] = MACHINE_COST(syscall_cost),
    [MACHINE_CORE_BANDWIDTH] = {"core_bandwidth", FIELD_BANDWIDTH,
                                .offset = offsetof(Machine, core_bandwidth)},
    MACHINE_COST(line_transfer),
    MACHINE_COST(sibling_transfer),
    MACHINE_COST(line_read),
    MACHINE_COST(line_stay),
    MACHINE_COST(store_slack),
    MACHINE_COST(far_atomic),
    MACHINE_COST(ipi_latency),
    MACHINE_COUNT(sockets, 1),
    MACHINE_COUNT(cores, 0),
    MACHINE_COUNT(cluster_cores, 0),
    MACHINE_COUNT(smt, 1),
    MACHINE_COUNT(memory_domains, 1),
    {"memory_bandwidth", FIELD_BANDWIDTH, .offset = offsetof(Machine, memory_bandwidth)},
    {"cache_size", FIELD_BYTES, .offset = offsetof(Machine, cache_size)},
    {"smt_slowdown", FIELD_NUMBER, offsetof(Machine, smt_slowdown), 1, .max = 100},
    {"transfer_occupancy", FIELD_NUMBER, offsetof(Machine, transfer_occupancy), 0, .max = 1},
    {"core_speed", FIELD_NUMBER, offsetof(Machine, core_speed), 1e-3, .max = 1e3},
    {"fill", FIELD_CHOICE, offsetof(Machine, fill), .choices = FILL_ORDERS},
    {"extend", FIELD_CHOICE, offsetof(Machine, extend), .choices = EXTENSIONS},
};
const Section MACHINE_KEYS = SECTION_OF(MACHINE_KEY_ROWS);

static const char *const QUEUE_LAYOUTS[] = {"global", "per_cpu", NULL};
static const char *const NOTIFY_POLICIES[] = {"one", "idle", "all", NULL};

static const Field SCHEDULER_KEY_ROWS[] = {
    [PATH_INTERRUPT] = {"interrupt", .type = FIELD_ANY},
    [PATH_WAKE] = {"wake", .type = FIELD_ANY},
    [PATH_DISPATCH] = {"dispatch", .type = FIELD_ANY},
    {"queues", FIELD_CHOICE, offsetof(SchedulerSpec, queues), .choices = QUEUE_LAYOUTS},
    {"notify", FIELD_CHOICE, offsetof(SchedulerSpec, notify), .choices = NOTIFY_POLICIES},
    {"quantum", FIELD_DURATION, offsetof(SchedulerSpec, quantum), .min = 1},
    {"wake_preempts", FIELD_FLAG, .offset = offsetof(SchedulerSpec, wakes_preempt)},
};
const Section SCHEDULER_KEYS = SECTION_OF(SCHEDULER_KEY_ROWS);

static const Field LOCK_KEY_ROWS[] = {
    [LOCK_KIND] = {"kind", .type = FIELD_TEXT},
    [LOCK_PREEMPT] = {"preempt", FIELD_FLAG, .offset = offsetof(LockSpec, is_preemptible)},
    [LOCK_SPIN_TIME] = {"spin", FIELD_DURATION, .offset = offsetof(LockSpec, spin)},
    {"backoff", FIELD_DURATION, .offset = offsetof(LockSpec, backoff)},
    {"hand_over", FIELD_DURATION, .offset = offsetof(LockSpec, hand_over)},
    {"prefer", FIELD_CHOICE, offsetof(LockSpec, prefer), .choices = PREFERENCE_NAMES},
    {"lines", FIELD_COUNT, offsetof(LockSpec, lines), 0, .max = 1e6},
    {"shards", FIELD_COUNT, offsetof(LockSpec, shards), 1, .max = MAX_SHARDS},
    {"even", FIELD_FLAG, .offset = offsetof(LockSpec, spreads_evenly)},
    {"hold_scale", FIELD_NUMBER, offsetof(LockSpec, hold_scale), 0, .max = 1e6},
    {"false_sharing", FIELD_FLAG, .offset = offsetof(LockSpec, is_falsely_shared)},
    {"private", FIELD_FLAG, .offset = offsetof(LockSpec, is_private)},
    {"per_cpu", FIELD_FLAG, .offset = offsetof(LockSpec, is_per_cpu)},
    {"remove", FIELD_FLAG, .offset = offsetof(LockSpec, is_removed)},
};
const Section LOCK_KEYS = SECTION_OF(LOCK_KEY_ROWS);

static const char *const REPLAYS[] = {"recorded", "clone", NULL};

static const Field GROUP_KEY_ROWS[] = {
    [GROUP_NAME] = {"name", .type = FIELD_TEXT},
    [GROUP_TRANSACTION] = {"transaction", .type = FIELD_ANY},
    [GROUP_TRACE] = {"trace", .type = FIELD_ANY},
    [GROUP_REPLAY] = {"replay", FIELD_CHOICE, offsetof(Group, replay), .choices = REPLAYS},
    [GROUP_THREADS] = {"threads", FIELD_COUNT, offsetof(Group, threads), 1, .max = MAX_THREADS},
    [GROUP_THREADS_PER_CPU] = {"threads_per_cpu", FIELD_COUNT, offsetof(Group, threads_per_cpu), 1,
                               .max = MAX_THREADS},
    [GROUP_PIN] = {"pin", .type = FIELD_ANY},
    [GROUP_SPREAD] = {"spread", .type = FIELD_TEXT},
    {"traffic_scale", FIELD_NUMBER, offsetof(Group, traffic_scale), 0, .max = 1e3},
    {"saturated", FIELD_FLAG, .offset = offsetof(Group, is_saturated)},
    {"background", FIELD_FLAG, .offset = offsetof(Group, is_background)},
    {"excerpts", FIELD_FLAG, .offset = offsetof(Group, allows_excerpts)},
};
const Section GROUP_KEYS = SECTION_OF(GROUP_KEY_ROWS);

static const Field RUN_KEY_ROWS[] = {
    [RUN_TRANSACTIONS] = {"transactions", FIELD_COUNT, offsetof(RunSpec, transactions), 1,
                          .max = MAX_REPLICATION_OPS},
    [RUN_WARMUP] = {"warmup", FIELD_COUNT, offsetof(RunSpec, warmup), 0,
                    .max = MAX_REPLICATION_OPS},
    [RUN_REPLICATIONS] = {"replications", FIELD_COUNT, offsetof(RunSpec, replications), 1,
                          .max = MAX_REPLICATIONS},
    [RUN_SEED] = {"seed", FIELD_COUNT, offsetof(RunSpec, seed), 0, .max = 0x1p53 - 1},
    {"interval", FIELD_DURATION, offsetof(RunSpec, interval), .min = 1},
    {"precision", FIELD_NUMBER, offsetof(RunSpec, precision), 0, .max = 1},
    {"max_replications", FIELD_COUNT, offsetof(RunSpec, max_replications), 2,
     .max = MAX_REPLICATIONS},
};
const Section RUN_KEYS = SECTION_OF(RUN_KEY_ROWS);
