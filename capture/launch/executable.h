/* What a program's file says about how it can be watched. For a script, that is its interpreter's.
 * The preloaded library has this code too, so it allocates nothing and uses little stack. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    LINKED_UNKNOWN, /* the file cannot be read, or is no program */
    LINKED_TO_GLIBC,
    LINKED_TO_OLD_GLIBC, /* one that cannot load smpsim's library */
    LINKED_TO_MUSL,
    LINKED_STATICALLY,
    LINKED_FOR_OTHER_CPU, /* as a 32-bit program is */
} Linkage;

typedef struct {
    Linkage linkage;
    bool is_go, is_java, is_setuid, has_capabilities;
} Executable;

/* Looks on the PATH as a shell would. If it fails it sets errno, and `path` is the command. */
bool locate_command(const char *command, char *path, size_t size);

Executable executable_at(const char *path);
Executable executable_of(const char *command); /* on the PATH */

/* Whether its loader would fail, or complain, if it were asked to preload smpsim's library. */
bool executable_refuses_library(Executable executable);

/* Why the library cannot get into it, and what to do, as a sentence that starts with "is" or "has".
 * NULL if the file shows no reason. */
const char *executable_obstacle(Executable executable);

/* Whether the preloaded library would miss its locks and its waits. */
bool executable_needs_supervisor(Executable executable);

/* It reads much of the file. */
bool is_built_with_sanitizer(const char *path);

/* For the bytes of a whole file. */
bool is_static_program(const char *bytes, size_t size);
