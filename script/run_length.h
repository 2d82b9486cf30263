/* Works out how long an experiment runs. */
#pragma once

#include "script/layer.h"

/* `described` gets the settings that the results list. */
RunSpec run_resolve(Script *script, const Layers *layers, const Model *model, uint32_t cpus,
                    NamedValues *described);
