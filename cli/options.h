/* The command line. */
#pragma once

#include "report/report.h"

typedef enum { ACTION_SIMULATE, ACTION_HELP, ACTION_VERSION, ACTION_LIST } Action;

typedef struct {
    Action action;
    ARRAY(const char *) inputs;
    ARRAY(const char *) assignments;
    const char *cpus, *machine, *seed;
    const char *output; /* NULL for standard output */
    const Format *format;
    Show show;
    uint32_t jobs;
} Options;

/* The options must be freed either way. */
bool options_parse(int argc, char **argv, Options *options, Error *error);
void options_free(Options *options);
