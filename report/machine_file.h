/* A measured machine, as a Lua machine file. */
#pragma once

#include <stdio.h>

#include "sim/machine.h"

void machine_file_write(FILE *out, const Machine *machine);
