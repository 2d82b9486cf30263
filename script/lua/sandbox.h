/* A Lua state that can compute but cannot reach files, programs or the clock, gives the same answer
 * every time, and is limited in memory and instructions. */
#pragma once

#include "script/lua/values.h"

/* Runs `body` in a new sandbox, and frees all that the script owns except the scenario. */
bool sandbox_run(Script *script, void (*body)(Script *script));

/* These run users' code and push its one result. An error gets `file` and a line as its place. */
void sandbox_run_file(Script *script, const char *file);
void sandbox_run_text(Script *script, const char *file, const char *text, size_t length);
void sandbox_call(Script *script, const char *file, int argument_count);

/* The line of users' code that is running, or 0. */
int sandbox_current_line(lua_State *lua);
