/* Runs a machine file or a preset. */
#pragma once

#include "script/fields.h"

/* Gives the machine keys of the one that `choice` names. Each runs once, however many experiments
 * use it. */
const Setting *machine_file_read(Script *script, const Setting *choice);
