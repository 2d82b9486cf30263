#include "cpu/drift.h"

void drift_start(Drift *drift, Ticks now, uint64_t commits) {
    *drift = (Drift){.points = {{now, commits}}, .count = 1, .spacing = 1};
}

void drift_note(Drift *drift, Ticks now, uint64_t commits) {
    if (drift->count == 0 || ++drift->notes < drift->spacing * drift->count)
        return;
    if (drift->count == DRIFT_POINTS) {
        drift->count /= 2;
        drift->spacing *= 2;
        for (uint64_t i = 1; i < drift->count; i++)
            drift->points[i] = drift->points[2 * i];
    }
    drift->points[drift->count++] = (DriftPoint){now, commits};
}

static double rate_between(DriftPoint from, DriftPoint to) {
    return (double)(to.commits - from.commits) / (double)(to.time - from.time);
}

double drift_until(const Drift *drift, Ticks now, uint64_t commits) {
    DriftPoint start = drift->points[0];
    DriftPoint middle = drift->points[drift->count / 2];
    DriftPoint end = {now, commits};
    if (middle.time == start.time || middle.time == now || commits == start.commits)
        return 0;
    return (rate_between(middle, end) - rate_between(start, middle)) / rate_between(start, end);
}
