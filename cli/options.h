/* The command line. */
#pragma once

#include "report/report.h"

typedef struct Command Command;
typedef ARRAY(const char *) Texts;

typedef struct {
    const Command *command;
    bool asks_help, asks_version, asks_list;
    Texts inputs;
    char **program; /* to run, with its arguments */
    Texts assignments, acquirers, shared_acquirers, releasers;
    const char *cpus, *machine, *seed;
    const char *output; /* NULL for the command's usual place */
    const char *format, *keep, *timeline, *window, *shard, *kernel;
    Show show;
    uint64_t jobs, told_cpus, transactions, rounds;
    double delay_ns, duration_ns, interval_ns, step_ns, elapsed_ns;
    double least_speedup;
    bool checks, reruns, is_deep, supervises, is_exact, runs_on_one_cpu, traces_instructions,
        skips_io_delay, salvages;
} Options;

/* A bit for each command, so that an option's row can say which of them take it. */
enum {
    FOR_SIMULATE = 1 << 0,
    FOR_RECORD = 1 << 1,
    FOR_MONITOR = 1 << 2,
    FOR_PREDICT = 1 << 3,
    FOR_ANALYZE = 1 << 4,
    FOR_COMPARE = 1 << 5,
    FOR_EXPLAIN = 1 << 6,
    FOR_ADVISE = 1 << 7,
    FOR_CALIBRATE = 1 << 8,
    FOR_CONVERT = 1 << 9,
    FOR_MERGE = 1 << 10,
    FOR_ALL = (1 << 11) - 1,
};

struct Command {
    const char *name;
    unsigned bit;
    bool runs_program;
    /* Sets `status` if it ran a program, or was interrupted. */
    bool (*run)(const Options *options, int *status, Error *error);
    const char *help, *examples; /* what --help prints before its options, and after them */
};

/* The options must be freed either way. */
bool options_parse(int argc, char **argv, Options *options, Error *error);
void options_free(Options *options);

static inline bool options_ask_question(const Options *options) {
    return options->asks_help || options->asks_version || options->asks_list;
}
