/* A group's `pin` key: true, false, a CPU's number, or a list of them. */
#pragma once

#include "script/fields.h"

void pins_read(Script *script, const Setting *pin, Group *group);
