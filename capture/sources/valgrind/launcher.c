#include "capture/sources/valgrind/launcher.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "capture/launch/executable.h"
#include "capture/launch/locate.h"

#define PLATFORM "-amd64-linux"

static const char *find_tool(ValgrindTool tool, const char *command, Arena *arena, Error *error) {
    char path[4096];
    if (!locate_command(command, path, sizeof path)) {
        error_set(error, errno == ENOENT ? ERROR_NO_COMMAND : ERROR_CANNOT_RUN,
                  "%s: cannot run it: %s", command, strerror(errno));
        return NULL;
    }
    const char *found = locate_helper("smpsim-tracer" PLATFORM, arena, error);
    if (!found)
        error_append(error, " The tracer is built on x86-64, if valgrind is installed by then; "
                            "make says if it is left out.");
    if (!found || locate_command("valgrind", path, sizeof path))
        return found;
    error_set(error, ERROR_SYSTEM, "%s: it needs valgrind on the PATH", tool.wanted_by);
    return NULL;
}

/* Debian's `valgrind` is a script that changes the program's libraries and its allocator. */
static char *launcher(Arena *arena) {
    char path[4096];
    locate_command("valgrind", path, sizeof path);
    char *behind_script = arena_format(arena, "%s.bin", path);
    return behind_script && access(behind_script, X_OK) == 0 ? behind_script : "valgrind";
}

/* Valgrind only looks for tools in its own folder, so the tool's name climbs out of it. Fair
 * scheduling makes a thread that yields really give way. */
char **valgrind_command(ValgrindTool tool, char *const *command, Arena *arena, Error *error) {
    const char *path = find_tool(tool, command[0], arena, error);
    if (!path)
        return NULL;
    char *const fixed[] = {launcher(arena),
                           "--command-line-only=yes",
                           "--quiet",
                           "--vgdb=no",
                           "--fair-sched=yes",
                           "--trace-children=yes",
                           "--run-libc-freeres=no",
                           "--run-cxx-freeres=no",
                           "--max-threads=4200",
                           arena_format(arena, "--tool=../../../../../../../../../../../..%.*s",
                                        (int)(strlen(path) - strlen(PLATFORM)), path)};
    size_t own = 0;
    while (command[own])
        own++;
    char **words = ARENA_NEW(arena, char *, COUNT_OF(fixed) + tool.option_count + own + 2);
    char **next = words;
    if (words) {
        next = mempcpy(mempcpy(words, fixed, sizeof fixed), tool.options,
                       tool.option_count * sizeof *words);
        *next++ = "--";
        memcpy(next, command, own * sizeof *next);
    }
    while (next > words && next[-1])
        next--;
    return (words && next == words) || FAIL_NO_MEMORY(error) ? words : NULL;
}

static const char *obstacle_in(Executable executable) {
    if (executable.is_setuid)
        return "it is setuid or setgid. Run a copy without that bit";
    if (executable.has_capabilities)
        return "it has file capabilities. Run a copy without them";
    return executable.linkage == LINKED_FOR_OTHER_CPU
               ? "it is not an x86-64 program"
               : "valgrind ended before its first instruction, for the reason that it gives above";
}

bool valgrind_explain_failure(const char *command, Error *error) {
    return FAIL(error, ERROR_SYSTEM, "%s: cannot trace it, since %s", command,
                obstacle_in(executable_of(command)));
}
