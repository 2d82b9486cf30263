/* Names that a person can act on, for the locks and call sites that were seen. */
#pragma once

#include "capture/names/symbols.h"
#include "capture/sync/history.h"

typedef struct {
    const char **rows;  /* by origin; like locks have the same pointer */
    const char **sites; /* by site */
} ProgramNames;

/* Names the origins that `is_used` marks, and every site. Returns false if memory runs out. */
bool name_program(const ProgramPlaces *places, const bool *is_used, Arena *arena,
                  ProgramNames *names);

/* The same, for the locks that a resolved history took. The names last as long as it does. */
bool name_history(History *history, const ProgramPlaces *places, ProgramNames *names);

/* The routine that a return address is in, or else its module and offset. */
char *name_caller(Symbols *symbols, Location location);

/* Cuts a name short if need be, and replaces what is not UTF-8. NULL stays NULL. */
char *make_presentable(char *name);
