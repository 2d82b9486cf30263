/* Takes the events that the library logged into a history. */
#pragma once

#include "capture/preload/shared.h"
#include "capture/sync/history.h"

/* A thread keeps its log's number. Recording must have stopped, though the command may run on. */
void import_logs(Shared *shared, History *history);
