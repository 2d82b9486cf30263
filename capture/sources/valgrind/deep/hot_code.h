/* Where the traced threads spent their steps. */
#pragma once

#include "capture/names/symbols.h"
#include "capture/sources/valgrind/deep/log.h"

/* The routine in which the thread did much of its work, or NULL. */
const char *busiest_traced_routine(Symbols *symbols, const DeepLog *log, const DeepThread *thread);
