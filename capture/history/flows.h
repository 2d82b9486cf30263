/* Adds up measures of traffic, into the history's flows. */
#pragma once

#include "capture/history/history.h"

typedef struct {
    double ns; /* of work, in which the bytes were moved */
    double fetched[REUSE_KIND_COUNT][REUSE_SIZES], never_reused;
    double all, written;
} TrafficSum;

/* For lines that are used again after `size` bytes of others, which may be infinite. */
void traffic_add(TrafficSum *sum, ReuseKind kind, double size, double bytes, double written);

/* Returns the flow's number, from 1; or 0 if its traffic is too little to matter. With no
 * `sharers`, it has those of the thread that it is in. */
uint32_t history_add_flow(History *history, const TrafficSum *sum, const char *where,
                          uint32_t sharers);

/* By thread: how many were started together with it, in the same code. NULL if memory
 * runs out. */
const uint32_t *count_sharers(History *history);
