#include "analysis/trials.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "locks/kinds.h"

bool trials_init(Trials *trials, const Scenario *scenario, SweepOptions options, Arena *arena,
                 Error *error) {
    *trials =
        (Trials){scenario, options, scenario->experiments.items[scenario_base_count(scenario) - 1],
                 .arena = arena, .error = error};
    return lock_index_init(&trials->index, trials->base.model) || FAIL_NO_MEMORY(error);
}

static bool add_copy(Trials *trials, const Model *from, const char *name) {
    Trial trial = {ARENA_COPY(trials->arena, from, 1),
                   .locks = ARENA_COPY(trials->arena, from->locks, from->lock_count)};
    if (!trial.model || !trial.locks)
        return false;
    trial.model->locks = trial.locks;
    Experiment experiment = trials->base;
    experiment.variant = name;
    experiment.model = trial.model;
    return ARRAY_PUSH(trials->experiments, experiment) && ARRAY_PUSH(trials->items, trial);
}

Trial *trials_add(Trials *trials, const Model *from, const char *name) {
    if (name && add_copy(trials, from, name))
        return &trials->items.items[trials->items.count - 1];
    (void)FAIL_NO_MEMORY(trials->error);
    return NULL;
}

bool trials_add_base(Trials *trials, const Results *results) {
    Trial *base = trials_add(trials, trials->base.model, "base");
    const Run *known = results->run_count > 0 ? curve_last(curve_from(results, 0)) : NULL;
    if (base && known && known->cpus == trials->base.cpus) {
        base->run = *known;
        trials->finished = trials->borrowed = 1;
    }
    return base && trials_run(trials);
}

bool trial_note_setting(Trials *trials, Trial *trial, NamedValue setting) {
    NamedValues *settings = &trial->model->settings;
    if (settings->count >= trial->settings_room) {
        NamedValue *items = ARENA_NEW(trials->arena, NamedValue, 2 * settings->count);
        if (!items)
            return FAIL_NO_MEMORY(trials->error);
        settings->items = memcpy(items, settings->items, settings->count * sizeof *items);
        trial->settings_room = 2 * settings->count;
    }
    settings->items[settings->count++] = setting;
    return setting.key || FAIL_NO_MEMORY(trials->error);
}

void trials_must_beat(Trials *trials, double throughput) {
    for (size_t i = trials->finished; i < trials->experiments.count; i++)
        trials->experiments.items[i].run.to_beat = throughput;
}

bool trials_run(Trials *trials) {
    size_t count = trials->items.count - trials->finished;
    Run *runs = calloc(count + 1, sizeof *runs);
    SweepOptions options = trials->options;
    options.skips_failures = trials->finished > 0;
    bool has_run = runs ? sweep_experiments(trials->experiments.items + trials->finished, count,
                                            trials->scenario->file, options, runs, trials->error)
                        : FAIL_NO_MEMORY(trials->error);
    for (size_t i = 0; runs && i < count; i++)
        trials->items.items[trials->finished++].run = runs[i];
    free(runs);
    return has_run && (!sweep_is_interrupted(options) ||
                       FAIL(trials->error, ERROR_SYSTEM, "smpsim: interrupted"));
}

void trials_free(Trials *trials) {
    for (size_t i = trials->borrowed; i < trials->items.count; i++)
        run_free(&trials->items.items[i].run);
    free(trials->items.items);
    free(trials->experiments.items);
    lock_index_free(&trials->index);
}

void lock_change_kind(LockSpec *lock, const LockKind *kind) {
    if (!lock->is_spin_given)
        lock->spin = lock_spec_default(lock->name, kind).spin;
    lock->kind = kind;
}

const char *lock_option_key(Arena *arena, const char *lock, const char *option) {
    bool is_plain = !isdigit((unsigned char)*lock);
    char *escaped = ARENA_NEW(arena, char, 2 * strlen(lock) + 1);
    for (char *next = escaped; next && *lock; *next++ = *lock++) {
        is_plain &= isalnum((unsigned char)*lock) || *lock == '_';
        if (*lock == '"' || *lock == '\\')
            *next++ = '\\';
    }
    return !escaped   ? NULL
           : is_plain ? arena_format(arena, "locks.%s.%s", escaped, option)
                      : arena_format(arena, "locks[\"%s\"].%s", escaped, option);
}
