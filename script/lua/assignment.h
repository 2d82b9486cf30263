/* The command line's KEY=VALUE, as in locks["db.c:120"].shards=8. */
#pragma once

#include "script/context.h"

/* Stores the value in the table on top of the stack, making tables for the key's earlier parts.
 * `option` is the place of any error. */
void assignment_apply(Script *script, const char *option, const char *assignment);
