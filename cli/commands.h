/* What the command can do. Each has its own file. */
#pragma once

#include "cli/options.h"

bool command_simulate(const Options *options, Error *error);
bool command_help(const Options *options, Error *error);
