/* Joins a model's programs by name, so that they share locks and events, and gives each lock its
 * options. */
#pragma once

#include "script/layer.h"

/* `groups` is the model's own array. Returns the locks' settings, for the results to list. */
NamedValues link_model(Script *script, const Layers *layers, Model *model, Group *groups);

/* Fails if one of the layer's rules has matched no lock in any model. */
void link_check_rules_matched(Script *script, const Layer *layer);
