/* Which of a program's locks are taken under which. */
#pragma once

#include "sim/program.h"

/* Fills a finished program's nestings, and its locks' counts of acquiring ops. It also marks the
 * releases that come out of order. */
bool program_find_nestings(Program *program, Error *error);
