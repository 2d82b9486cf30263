/* Finds the hot keys of a family of locks, which more shards cannot spread. */
#pragma once

#include "script/context.h"

void link_skews(Script *script, const Model *model, LockSpec *locks);
