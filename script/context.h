/* What the parts of the loader share. All of them run inside one protected Lua call, and fail by
 * jumping out of it, so whatever they allocate belongs to an arena or to the scenario. */
#pragma once

#include "script/script.h"

typedef struct {
    struct lua_State *lua;
    const ScenarioRequest *request;
    Scenario *scenario;
    Error *error;
    Arena scratch; /* freed when loading ends */

    const char *running_file;
    size_t lua_bytes;
    uint64_t instructions, objects_made;

    Names locks, members, sites, signals; /* the names in the model that is being linked */
} Script;

/* Fails with the error as it stands. */
_Noreturn void script_raise(Script *script);

/* Fails with the error's cause, after "PLACE: ". */
_Noreturn void script_raise_at(Script *script, const char *place);

_Noreturn void script_fail(Script *script, const char *place, const char *format, ...)
    PRINTF_LIKE(3);

/* Returns the pointer, or fails for lack of memory if it is NULL. */
void *script_need(Script *script, void *pointer) __attribute__((returns_nonnull));

#define SCRATCH_NEW(script, Type, count)                                                           \
    ((Type *)script_need(script, ARENA_NEW(&(script)->scratch, Type, count)))
#define KEPT_NEW(script, Type, count)                                                              \
    ((Type *)script_need(script, ARENA_NEW(&(script)->scenario->arena, Type, count)))
#define SCRATCH_FORMAT(script, ...)                                                                \
    ((char *)script_need(script, arena_format(&(script)->scratch, __VA_ARGS__)))
#define KEPT_FORMAT(script, ...)                                                                   \
    ((char *)script_need(script, arena_format(&(script)->scenario->arena, __VA_ARGS__)))

/* Tells the user something about the results, once. */
void script_note(Script *script, const char *text);
void script_warn(Script *script, const char *text);
void script_doubt(Script *script, const char *text); /* it lowers the confidence */

/* A path as given if it is absolute or `file` is NULL, else relative to the folder of `file`. */
const char *script_path_beside(Script *script, const char *file, const char *path);

/* Notes that the scenario depends on a file. */
void script_note_file(Script *script, const char *path);
