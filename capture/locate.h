/* Finding programs: the user's command, and smpsim's own helpers. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

/* Looks on the PATH as a shell would. If it fails it sets errno, and `path` is the command. */
bool locate_command(const char *command, char *path, size_t size);

/* The absolute path of the recorder's library or the tracer; NULL on failure. */
const char *locate_helper(const char *name, Arena *arena, Error *error);
