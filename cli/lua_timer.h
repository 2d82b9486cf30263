/* The backstop for Lua code that its instruction limit cannot stop, such as a pattern that
 * backtracks: a timer of CPU time, which ends the process. */
#pragma once

/* A ScenarioRequest's `watch`. */
void lua_timer_watch(const char *file);
