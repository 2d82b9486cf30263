/* Starts a command under smpsim's valgrind tool. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

typedef struct {
    const char *wanted_by; /* the option, for errors */
    char *const *options;  /* any may be NULL, for lack of memory */
    size_t option_count;
} ValgrindTool;

/* The whole command line, or NULL. */
char **valgrind_command(ValgrindTool tool, char *const *command, Arena *arena, Error *error);

/* For a run in which no instruction was traced. Returns false. */
bool valgrind_explain_failure(const char *command, Error *error);
