/* Names that a person can act on, for the locks and call sites that were seen. */
#pragma once

#include "capture/history/warnings.h"
#include "capture/names/callers.h"

typedef struct {
    const char **rows;           /* by origin */
    const char **families;       /* by origin: its row, but for which member it is */
    const char **sites;          /* by site */
    const char *stripped_module; /* that has the busiest lock with an address for a name; or NULL */
} ProgramNames;

/* Names every site, and each origin that has `acquisitions`. Returns false if memory runs out. */
bool name_program(const ProgramPlaces *places, const uint64_t *acquisitions, Arena *arena,
                  ProgramNames *names);

/* The same, and gives each lock of a resolved history its row. The names last as long as it does.
 */
bool name_history(History *history, const ProgramPlaces *places, ProgramNames *names);

void warn_of_stripped_module(Warnings *warnings, const ProgramNames *names);

/* The routine that a return address is in, or else its module and offset. */
char *name_caller(Symbols *symbols, Location location);

/* The same, with the file and the line. */
char *name_site(Symbols *symbols, Location location);
char *name_call(Symbols *symbols, Caller caller);

/* Replaces what is not UTF-8. A name that is far too long ends with a hash of the whole. NULL stays
 * NULL. */
char *make_presentable(char *name);
