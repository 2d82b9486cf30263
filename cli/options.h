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
    const char *format, *keep, *timeline, *window, *shard;
    Show show;
    uint64_t jobs, told_cpus, transactions;
    double delay_ns, duration_ns, interval_ns, step_ns, elapsed_ns;
    bool is_exact, runs_on_one_cpu, traces_instructions, skips_io_delay, salvages;
} Options;

struct Command {
    const char *name;
    const char *options; /* the names of those that it takes, each followed by a space */
    bool runs_program;
    /* Sets `status` if it ran a program, or was interrupted. */
    bool (*run)(const Options *options, int *status, Error *error);
    const char *help;
};

#define OUTPUT_OPTIONS "format output show "
#define SCENARIO_OPTIONS "cpus machine set saturated seed salvage jobs " OUTPUT_OPTIONS
#define RECORDING_OPTIONS "as-cpus delay duration "

/* The options must be freed either way. */
bool options_parse(int argc, char **argv, Options *options, Error *error);
void options_free(Options *options);

static inline bool options_ask_question(const Options *options) {
    return options->asks_help || options->asks_version || options->asks_list;
}
