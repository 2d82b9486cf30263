/* What smpsim refuses. docs/command.md lists these for users. */
#pragma once

enum {
    MAX_CPUS = 4096,
    MAX_THREADS = 1000000,
    MAX_LOCKS = 1 << 22, /* counting every shard */
    MAX_SHARDS = 65536,
    MAX_HELD_LOCKS = 4096,
    MAX_OP_DEPTH = 128,
    MAX_NAME_BYTES = 4096,
    MAX_LINE_BYTES = 65536,
    MAX_SCENARIO_OPS = 1 << 22,
    MAX_TRACE_OPS = 1 << 30,
    MAX_SYMBOLS = 1 << 23,
    MAX_REPLICATIONS = 10000,
    MAX_VARIANTS = 1000,
    MAX_RUNS = 65536,
    MAX_INTERVALS = 100000,
    MAX_INTERVAL_ROWS = 1000000,     /* intervals times locks */
    MAX_FAIRNESS_COUNTERS = 1 << 22, /* locks times threads; beyond it spreads are unknown */
    MAX_LUA_MEBIBYTES = 256,
    MAX_LUA_INSTRUCTIONS = 200000000,
    MAX_LUA_SECONDS = 4,
};

#define MAX_DURATION_STEPS 4e12
#define MAX_TRANSACTION_OPS 1e8 /* once its loops are expanded */
#define MAX_REPLICATION_OPS 1e11
