/* Finds the function of an OpenMP runtime that a call would have reached without this library. A
 * process may have several runtimes, each known only to some of its modules, and to mix them up
 * would spoil the program's results. The loader cannot be asked, since it may hold its lock. */
#pragma once

#include "capture/sources/preload/library/preload.h"

#pragma GCC visibility push(hidden)

/* NULL if no module has it. The name must be a literal. */
void *runtime_find(const char *name, const void *caller);

/* For a call that comes back to this library, since the program's own routine jumped to it. */
void runtime_note_program(const void *code);

#define IN_RUNTIME(name, caller) ((__typeof__(name) *)runtime_find(#name, caller))

/* Whether the caller's runtime is LLVM's or Intel's. */
bool tells_by_itself(const void *caller);

#pragma GCC visibility pop
