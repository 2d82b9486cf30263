/* Gives each of a model's locks the list of those that it is taken under. */
#pragma once

#include "script/context.h"

/* The model's programs are linked, and `locks` is its own array. */
void link_nestings(Script *script, const Model *model, LockSpec *locks);
