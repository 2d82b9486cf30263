/* The command line. */
#pragma once

#include "report/report.h"

typedef struct Command Command;

typedef struct {
    const Command *command;
    enum { ASKS_NOTHING, ASKS_HELP, ASKS_VERSION, ASKS_LIST } asks;
    ARRAY(const char *) inputs;
    char **program; /* to run, with its arguments */
    ARRAY(const char *) assignments;
    const char *cpus, *machine, *seed;
    const char *output; /* NULL for the command's usual place */
    const char *format, *keep;
    Show show;
    uint64_t jobs, told_cpus, transactions;
    double delay_ns, duration_ns, interval_ns;
    bool is_exact, runs_on_one_cpu;
} Options;

struct Command {
    const char *name;
    const char *letters; /* of the options that it takes */
    bool runs_program;
    /* Sets `status` if it ran a program. */
    bool (*run)(const Options *options, int *status, Error *error);
    const char *help;
};

/* The options must be freed either way. */
bool options_parse(int argc, char **argv, Options *options, Error *error);
void options_free(Options *options);
