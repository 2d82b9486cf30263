/* Builds one point of a sweep from the layers that apply to it. */
#pragma once

#include "script/layer.h"

const Model *model_build(Script *script, const Layers *layers);

/* Appends to the scenario's experiments. */
void experiment_add(Script *script, const Layers *layers, const Model *model, const char *variant,
                    uint32_t cpus);
