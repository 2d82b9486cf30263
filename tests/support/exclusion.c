#include "tests/support/exclusion.h"

#include <stdlib.h>

#include "cpu/simulate.h"
#include "tests/support/support.h"

enum { MOST_LOCKS = 8, MOST_SHARDS = 4 };

/* Holds arrive in order of release, so one overlaps another just if it began before that ended. */
typedef struct {
    const Model *model;
    Ticks last_release[MOST_LOCKS][MOST_SHARDS];
    Ticks last_exclusive_release[MOST_LOCKS][MOST_SHARDS];
    size_t holds, overlaps;
} Watcher;

static void watch(void *context, const ObservedHold *hold) {
    Watcher *watcher = context;
    watcher->holds++;
    if (watcher->model->locks[hold->lock].is_private)
        return;
    Ticks *any = &watcher->last_release[hold->lock][hold->shard];
    Ticks *exclusive = &watcher->last_exclusive_release[hold->lock][hold->shard];
    watcher->overlaps += hold->acquired < (hold->is_shared ? *exclusive : *any);
    *any = hold->released;
    if (!hold->is_shared)
        *exclusive = hold->released;
}

void assert_exclusion(const char *keys) {
    write_file("s.lua", format("return { %s }", keys));
    const Outcome *loaded = attempt((ScenarioRequest){.path = "s.lua"}, 0);
    ck_assert_msg(loaded->error.kind == ERROR_NONE, "%.1500s", loaded->error.message);
    const Experiment *experiment = &loaded->scenario.experiments.items[0];
    Watcher watcher = {.model = experiment->model};
    ck_assert_uint_le(watcher.model->lock_count, MOST_LOCKS);
    SimulationOptions options = {.observer = &(Observer){watch, .context = &watcher}};
    Run run;
    Error error;
    ck_assert_msg(simulate(experiment, options, &run, &error), "%.1500s\nin: %.1500s",
                  error.message, keys);
    run_free(&run);
    ck_assert_uint_ge(watcher.holds, 100);
    ck_assert_uint_eq(watcher.overlaps, 0);
}
