/* Compiles each list of ops, and loads each trace, once for all the experiments that use it. The
 * scenario owns the programs. */
#pragma once

#include "script/fields.h"

typedef struct {
    const char *place;
    const char *default_site;
    double step_ns;
    bool is_kernel_path; /* runs once and cannot block; else it is a transaction, and loops */
} CompileOptions;

const Program *program_from_ops(Script *script, const Setting *ops, CompileOptions options);

/* The setting is a path, or a list of them. */
const Program *program_from_trace(Script *script, const Setting *trace, double step_ns);
