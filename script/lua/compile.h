/* Compiles a scenario's list of ops into a program. */
#pragma once

#include "script/context.h"

typedef struct {
    const char *place;
    const char *default_site;
    double step_ns;
    bool is_kernel_path; /* runs once and cannot block; else it is a transaction, and loops */
} CompileOptions;

/* Compiles the value on top of the stack, and pops it. */
void compile_ops(Script *script, CompileOptions options, Program *program);
