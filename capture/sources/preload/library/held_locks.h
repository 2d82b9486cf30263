/* Notes in a sample which of the watched hidden locks its thread holds, or may hold. */
#pragma once

#include "capture/sources/preload/library/preload.h"

#pragma GCC visibility push(hidden)

void add_held_locks(ThreadSample *sample);

#pragma GCC visibility pop
