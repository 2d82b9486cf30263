/* Compiles a scenario's list of ops into a program. */
#pragma once

#include "script/programs.h"

/* Compiles the value on top of the stack, and pops it. */
void compile_ops(Script *script, CompileOptions options, Program *program);
