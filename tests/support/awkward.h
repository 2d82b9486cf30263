/* Names that every output format must keep as text. */
#pragma once

extern const char *const AWKWARD_NAMES[5];

/* Writes "s.lua", which has a lock and a call site with each of them. */
void write_awkward_scenario(void);
