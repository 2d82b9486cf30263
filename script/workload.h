/* Works out the groups of threads from the layers. */
#pragma once

#include "script/layer.h"

/* The groups' programs are not linked yet. `described` gets the settings that the results list. */
Group *workload_resolve(Script *script, const Layers *layers, double step_ns, uint32_t *count,
                        NamedValues *described);
