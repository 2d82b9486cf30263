#include "cli/option_table.h"

#include "base/limits.h"
#include "capture/launch/calibrate.h"

enum {
    FOR_SWEEPS = FOR_SIMULATE | FOR_PREDICT,
    FOR_SCENARIOS = FOR_SWEEPS | FOR_ANALYZE | FOR_EXPLAIN | FOR_ADVISE,
    FOR_RESULTS = FOR_SCENARIOS | FOR_MONITOR | FOR_COMPARE | FOR_MERGE,
    FOR_RECORDINGS = FOR_RECORD | FOR_PREDICT,
};

#define IN(member) offsetof(Options, member)

/* clang-format off */
const Option ALL_OPTIONS[] = {
    {"output", TAKES_TEXT, IN(output), FOR_RECORD, "TRACE",
        "the binary trace to write", .letter = 'o'},
    {"keep", TAKES_TEXT, IN(keep), FOR_PREDICT, "TRACE",
        .help = "keep the trace, to try changes on it", .stem = "k"},
    {"check", TAKES_NOTHING, IN(checks), FOR_PREDICT,
        .help = "run the command twice more, on one real CPU and on all, and compare"},
    {"min-speedup", TAKES_RATIO, IN(least_speedup), FOR_PREDICT, "X",
        .help = "exit with status 4 unless the speed-up on the most CPUs is surely X or more"},
    {"as-cpus", TAKES_COUNT, IN(told_cpus), FOR_RECORD, "N",
        "tell the program that it has N CPUs", .limit = MAX_CPUS, .stem = "a"},
    {"as-cpus", TAKES_COUNT, IN(told_cpus), FOR_PREDICT, "N",
        "tell the program that it has N CPUs (default: the most that are simulated); without "
        "--cpus, it also extends the sweep to N", .limit = MAX_CPUS, .stem = "a"},
    {"one-cpu", TAKES_NOTHING, IN(runs_on_one_cpu), FOR_RECORD,
        .help = "run it on one CPU, so that contention here is not recorded"},
    {"delay", TAKES_TIME, IN(delay_ns), FOR_RECORDINGS, "TIME",
        .help = "start recording after this long, like 5s", .stem = "de"},
    {"duration", TAKES_TIME, IN(duration_ns), FOR_RECORDINGS, "TIME",
        "stop recording after this long; the command runs on", .limit = 1e6},
    {"deep", TAKES_NOTHING, IN(is_deep), FOR_RECORDINGS,
        .help = "find every lock and shared cache line, under valgrind"},
    {"supervise", TAKES_NOTHING, IN(supervises), FOR_RECORDINGS,
        .help = "schedule its threads from outside; the default for Go, Java and static programs"},
    {"rerun", TAKES_NOTHING, IN(reruns), FOR_RECORDINGS,
        .help = "with --deep: run the command once more, natively, to time its instructions"},
    {"kernel", TAKES_TEXT, IN(kernel), FOR_RECORDINGS, "IMAGE",
        .help = "run the command under this Linux kernel in QEMU, and trace the kernel too"},
    {"step", TAKES_TIME, IN(step_ns), FOR_RECORDINGS, "TIME",
        "for any tracer of instructions: how long one takes natively, like 0.3ns",
        .limit = 0.01},
    {"instructions", TAKES_NOTHING, IN(traces_instructions), FOR_RECORD,
        .help = "count instructions under valgrind, in place of timing; the next four need this"},
    {"acquire", TAKES_TEXTS, IN(acquirers), FOR_RECORD, "NAME",
        .help = "the program's own lock routine; NAME:N if argument N is the lock, and NAME:0 if "
                "none is; may be repeated"},
    {"acquire-shared", TAKES_TEXTS, IN(shared_acquirers), FOR_RECORD, "NAME",
        .help = "likewise, for a routine that readers call"},
    {"release", TAKES_TEXTS, IN(releasers), FOR_RECORD, "NAME",
        .help = "likewise, for a routine that releases"},
    {"no-io-delay", TAKES_NOTHING, IN(skips_io_delay), FOR_RECORD,
        .help = "let timers and I/O run ahead of the slowed program"},

    {"cpus", TAKES_TEXT, IN(cpus), FOR_SWEEPS, "LIST",
        .help = "CPU counts to simulate, like 1-8,16,32 (default 1-32)"},
    {"cpus", TAKES_TEXT, IN(cpus), FOR_ANALYZE, "LIST",
        .help = "CPU counts to predict for (default 1-32); the table shows three"},
    {"cpus", TAKES_TEXT, IN(cpus), FOR_EXPLAIN | FOR_ADVISE, "N",
        .help = "the CPU count (default: the scenario's largest)"},
    {"cpus", TAKES_TEXT, IN(cpus), FOR_MONITOR, "LIST",
        .help = "run it once on each of these numbers of real CPUs"},
    {"cpus", TAKES_TEXT, IN(cpus), FOR_CONVERT, "N",
        .help = "the CPUs of the machine that lock_stat comes from, or the runs to keep of other "
                "results"},
    {"elapsed", TAKES_TIME, IN(elapsed_ns), FOR_CONVERT, "TIME",
        "how long lock_stat counted, like 60s", .limit = 1},
    {"interval", TAKES_TIME, IN(interval_ns), FOR_MONITOR, "TIME",
        "repeat the counters this often (default 1s)", .limit = 1e6},
    {"exact", TAKES_NOTHING, IN(is_exact), FOR_MONITOR,
        .help = "time every hold, not a sample of the busiest locks'"},
    {"transactions", TAKES_COUNT, IN(transactions), FOR_MONITOR, "N",
        "how many transactions one run of it does", .limit = 1e15},

    {"rounds", TAKES_COUNT, IN(rounds), FOR_CALIBRATE, "N",
        "measure in N rounds (default 24); 1 gives the costs of this moment", .limit = MOST_ROUNDS},

    {"machine", TAKES_TEXT, IN(machine), FOR_SCENARIOS, "NAME|FILE",
        .help = "a preset or a machine file (default: a recording's own, or else ideal)", .stem = "m"},
    {"set", TAKES_TEXTS, IN(assignments), FOR_SCENARIOS, "KEY=VALUE",
        .help = "set a scenario key; may be repeated"},
    {"saturated", TAKES_TEXTS, IN(assignments), FOR_SCENARIOS,
        .help = "skip I/O waits and sleeps, as in a server at full load",
        .implied = "workload.saturated=true", .stem = "sa"},
    {"seed", TAKES_TEXT, IN(seed), FOR_SCENARIOS, "N",
        .help = "seed for all random draws (default 1)"},
    {"jobs", TAKES_COUNT, IN(jobs), FOR_SCENARIOS, "N",
        "host threads to use (default: all cores)", .limit = MAX_CPUS, .letter = 'j'},

    {"format", TAKES_TEXT, IN(format), FOR_RESULTS, "FORMAT",
        .help = "table (default), json, csv, html or lock_stat"},
    {"format", TAKES_TEXT, IN(format), FOR_CONVERT, "FORMAT",
        .help = "for a trace: text, binary, or locks to extract the lock trace from an instruction "
                "trace; for results: table, json, csv, html, lock_stat or lua"},
    {"show", TAKES_SHOW, IN(show), FOR_RESULTS | FOR_CONVERT, "ROWS",
        "curve, advice, or for each CPU count: locks, sites, histograms or intervals", .stem = "sh"},
    {"output", TAKES_TEXT, IN(output), FOR_RESULTS, "FILE",
        "write results to FILE; its extension implies the format", .letter = 'o'},
    {"output", TAKES_TEXT, IN(output), FOR_CALIBRATE | FOR_CONVERT, "FILE",
        "where to write (default: standard output)", .letter = 'o'},
    {"timeline", TAKES_TEXT, IN(timeline), FOR_SWEEPS, "FILE",
        .help = "write a window of the largest run, for Perfetto"},
    {"window", TAKES_TEXT, IN(window), FOR_SWEEPS, "START+LEN",
        .help = "which window, like 2ms+500us (default: from the start)"},
    {"shard", TAKES_TEXT, IN(shard), FOR_SIMULATE, "I/N",
        .help = "run the I-th of N parts of the sweep, for smpsim merge"},
    {"salvage", TAKES_NOTHING, IN(salvages), FOR_SCENARIOS | FOR_CONVERT,
        .help = "use the intact part of a damaged trace"},

    {"list", TAKES_NOTHING, IN(asks_list), FOR_SIMULATE,
        .help = "list the machine presets and the lock kinds"},
    {"help", TAKES_NOTHING, IN(asks_help), FOR_ALL, .help = "show this help", .letter = 'h'},
    {"version", TAKES_NOTHING, IN(asks_version), FOR_ALL, .help = "show the version"},
};
/* clang-format on */

const size_t OPTION_COUNT = COUNT_OF(ALL_OPTIONS);
_Static_assert(COUNT_OF(ALL_OPTIONS) <= MOST_OPTIONS, "the parser has room for every option");
