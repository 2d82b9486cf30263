/* Works out the machine: a preset or a machine file, under the keys that the layers set. */
#pragma once

#include "script/layer.h"

/* If no layer chooses a machine, the costs that `recording` carries are the base. It may be NULL.
 */
Machine machine_resolve(Script *script, const Layers *layers, const Program *recording,
                        bool is_beyond_host);

void machine_warn_if_extended(Script *script, const Machine *machine, uint32_t cpus);
