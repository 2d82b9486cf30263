/* Finding smpsim's own helpers. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

/* The absolute path of the recorder's library or the tracer; NULL on failure. */
const char *locate_helper(const char *name, Arena *arena, Error *error);
