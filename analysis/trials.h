/* Experiments on changed copies of one model. They keep its seed, so all see the same random
 * numbers.
 */
#pragma once

#include "analysis/lock_index.h"
#include "analysis/sweep/sweep.h"

typedef struct {
    Model *model;
    LockSpec *locks; /* the model's, to be changed */
    size_t
        settings_room; /* 0 while it shares its settings with the model that it was copied from */
    Run run;           /* it has no replications if it deadlocked or was refused */
} Trial;

typedef struct {
    const Scenario *scenario;
    SweepOptions options;
    Experiment base;
    LockIndex index;
    ARRAY(Experiment) experiments;
    ARRAY(Trial) items;
    size_t finished, borrowed;
    Arena *arena; /* which outlives the runs */
    Error *error;
} Trials;

/* Starts from the base variant's largest CPU count. The trials must be freed either way. */
bool trials_init(Trials *trials, const Scenario *scenario, SweepOptions options, Arena *arena,
                 Error *error);

/* A copy of a model, to be changed before trials_run. It lasts until the next call. NULL on
 * failure, which a NULL name is too. */
Trial *trials_add(Trials *trials, const Model *from, const char *name);

/* Makes the first trial, with no change. It borrows the results' run for it, if they have one. */
bool trials_add_base(Trials *trials, const Results *results);

/* Notes a change among the trial's settings. Of two with one key, the later counts. */
bool trial_note_setting(Trials *trials, Trial *trial, NamedValue setting);

/* Lets those that have yet to run stop early, if they are sure to stay below the throughput. */
void trials_must_beat(Trials *trials, double throughput);

/* Runs those that are new. The very first must succeed. */
bool trials_run(Trials *trials);

void trials_free(Trials *trials);

/* As --set would change it: an unset `spin` follows the kind. */
void lock_change_kind(LockSpec *lock, const LockKind *kind);

/* The lock's option as a key for --set; NULL if memory runs out. */
const char *lock_option_key(Arena *arena, const char *lock, const char *option);
