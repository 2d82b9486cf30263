/* Reads a Lua table of settings as a layer. */
#pragma once

#include "script/layer.h"

/* Reads the table on top of the stack, and pops it. It may use the top-level keys before
 * `key_limit`. Places start with `place`, which at the top level ends in a colon. */
Layer *layer_read(Script *script, const char *place, const char *file, size_t key_limit);
