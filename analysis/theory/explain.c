#include "analysis/theory/explain.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/sweep/statistics.h"
#include "analysis/theory/queueing.h"
#include "analysis/trials.h"
#include "locks/kinds.h"
#include "results/conclusion.h"

enum { MOST_LOCKS = 6 };

typedef enum { CAUSE_IPIS, CAUSE_NESTING, CAUSE_SUSPENSION, CAUSE_COSTS, CAUSE_COUNT } Cause;

static const char *const CAUSE_NAMES[CAUSE_COUNT] = {"IPIs", "nesting", "suspension",
                                                     "machine costs"};

/* A subject has a trial without each cause, and one, ALL_CAUSES, without any of them. */
enum { ALL_CAUSES = CAUSE_COUNT, NO_TRIAL = 0 };

typedef struct {
    const char *name;
    HoldModel holds;
    double gap;
    size_t trials[CAUSE_COUNT + 1];
} Subject;

typedef struct {
    Trials trials;
    Subject subjects[MOST_LOCKS];
    size_t subject_count;
    size_t shared_trials[1 << CAUSE_COUNT]; /* those that do not depend on the subject */
    bool *is_relative;                      /* by lock: it nests with the current subject */
} Explainer;

/* The nearer of the two models, by the holds' deviation over their mean. */
static HoldModel nearest_model(const Histogram *holds) {
    RunningMoments moments = {0};
    for (int percent = 1; percent < 200; percent += 2)
        moments_add(&moments, histogram_quantile(holds, percent / 200.0));
    return moments_variation(moments) < 0.7 ? HOLDS_CONSTANT : HOLDS_EXPONENTIAL;
}

/* Theory is given the run's own counts, holds and time between requests, so that only the pattern
 * of the requests, and what happens to a waiter, can differ. */
static double theory_wait(const Run *run, const LockResult *lock, const LockSpec *spec,
                          HoldModel holds) {
    double acquisitions = (double)lock->counters.acquisitions;
    bool is_bound_to_cpus =
        spec->is_in_kernel || (!spec->kind->may_sleep && run->cpus < run->threads);
    uint32_t sources = is_bound_to_cpus ? run->cpus : run->threads;
    if (acquisitions == 0 || !is_contendable(spec))
        return 0;
    double hold = lock->counters.hold_total / acquisitions;
    double period = (sources * run->elapsed - lock->counters.wait_total) / acquisitions;
    double think = period * spec->members * (double)spec->shards - hold;
    return queueing_solve(holds, sources, hold, think).wait * acquisitions /
           (double)run->transactions;
}

static Finding measure(const Explainer *explainer, size_t trial_number, const Subject *subject) {
    const Trial *trial = &explainer->trials.items.items[trial_number];
    const LockResult *lock = run_find_lock(&trial->run, subject->name);
    Finding finding = {subject->name,
                       .model = HOLD_MODEL_NAMES[subject->holds],
                       .variant = trial->run.variant,
                       .simulated = NAN,
                       .theory = NAN,
                       .explains = NAN};
    if (!lock)
        return finding;
    const LockSpec *spec = &trial->locks[lock_index_number(&explainer->trials.index, lock->name)];
    finding.simulated = lock->counters.wait_total / (double)trial->run.transactions;
    finding.theory = theory_wait(&trial->run, lock, spec, subject->holds);
    return finding;
}

/* The locks whose gaps are widest, widest first. */
static void choose_subjects(Explainer *explainer) {
    const Trial *base = &explainer->trials.items.items[0];
    const Run *run = &base->run;
    for (const LockResult *lock = run->locks; lock < run->locks + run->lock_count; lock++) {
        Subject subject = {lock->name, .holds = nearest_model(&lock->holds)};
        const LockSpec *spec = lock_index_find(&explainer->trials.index, lock->name);
        subject.gap = lock->counters.wait_total / (double)run->transactions -
                      theory_wait(run, lock, spec, subject.holds);
        size_t place = explainer->subject_count;
        while (place > 0 && fabs(explainer->subjects[place - 1].gap) < fabs(subject.gap))
            place--;
        if (subject.gap == 0 || spec->is_line || place == MOST_LOCKS)
            continue;
        explainer->subject_count += explainer->subject_count < MOST_LOCKS;
        memmove(&explainer->subjects[place + 1], &explainer->subjects[place],
                (explainer->subject_count - 1 - place) * sizeof subject);
        explainer->subjects[place] = subject;
    }
}

/* Marks the locks that enclose marked ones, or that marked ones enclose, until none is left. */
static void spread_marks(const LockIndex *index, bool *is_marked, bool goes_outward) {
    for (bool has_spread = true; has_spread;) {
        has_spread = false;
        for (uint32_t inner = 0; inner < index->model->lock_count; inner++) {
            NamedAmounts outers = index->model->locks[inner].nested_in;
            for (size_t i = 0; i < outers.count; i++) {
                uint32_t outer = lock_index_number(index, outers.items[i].name);
                bool *reached = &is_marked[goes_outward ? outer : inner];
                bool spreads = is_marked[goes_outward ? inner : outer] && !*reached;
                *reached |= spreads;
                has_spread |= spreads;
            }
        }
    }
}

static bool find_relatives(Explainer *explainer, const Subject *subject) {
    const LockIndex *index = &explainer->trials.index;
    uint32_t count = index->model->lock_count;
    uint32_t own = lock_index_number(index, subject->name);
    bool *outers = memset(explainer->is_relative, 0, 2 * (size_t)count);
    bool *inners = outers + count;
    outers[own] = inners[own] = true;
    spread_marks(index, outers, true);
    spread_marks(index, inners, false);
    bool has_any = false;
    for (uint32_t i = 0; i < count; i++)
        has_any |= outers[i] =
            (outers[i] || inners[i]) && i != own && is_contendable(&index->model->locks[i]);
    return has_any;
}

/* What taking a lock costs, as opposed to sleeping on it. */
#define LOCKING_COST(member)                                                                       \
    { "machine." #member, offsetof(Machine, member) }
static const struct {
    const char *key;
    size_t offset;
} LOCKING_COSTS[] = {
    LOCKING_COST(sibling_transfer), LOCKING_COST(line_transfer), LOCKING_COST(cluster_transfer),
    LOCKING_COST(socket_transfer),  LOCKING_COST(line_read),     LOCKING_COST(line_stay),
    LOCKING_COST(atomic_cost),      LOCKING_COST(far_atomic),    LOCKING_COST(lock_cost)};

static bool remove_costs(Trials *trials, Trial *trial) {
    for (size_t i = 0; i < COUNT_OF(LOCKING_COSTS); i++) {
        *(Ticks *)((char *)&trial->model->machine + LOCKING_COSTS[i].offset) = 0;
        if (!trial_note_setting(trials, trial, (NamedValue){LOCKING_COSTS[i].key, .number = 0}))
            return false;
    }
    return true;
}

static bool make_spin(Trials *trials, Trial *trial, LockSpec *lock) {
    lock_change_kind(lock, lock->kind->admits_readers ? &RWSPIN_LOCK : &SPIN_LOCK);
    return trial_note_setting(trials, trial,
                              (NamedValue){lock_option_key(trials->arena, lock->name, "kind"),
                                           VALUE_TEXT, .text = lock->kind->name});
}

static unsigned causes_present(Explainer *explainer, const Subject *subject) {
    const Model *model = explainer->trials.base.model;
    const Machine *machine = &model->machine;
    bool can_suspend = false;
    for (uint32_t i = 0; i < model->lock_count; i++)
        can_suspend |= model->locks[i].kind->may_sleep && is_contendable(&model->locks[i]);
    bool has_costs = machine->lock_cost + machine->sibling_transfer + machine->line_transfer +
                         machine->cluster_transfer + machine->socket_transfer + machine->line_read >
                     0;
    return (unsigned)(model->scheduler.notify != NOTIFY_ONE) << CAUSE_IPIS |
           (unsigned)find_relatives(explainer, subject) << CAUSE_NESTING |
           (unsigned)can_suspend << CAUSE_SUSPENSION | (unsigned)has_costs << CAUSE_COSTS;
}

static bool neutralise_lock(Explainer *explainer, Trial *trial, uint32_t number, unsigned causes) {
    Trials *trials = &explainer->trials;
    LockSpec *lock = &trial->locks[number];
    if ((causes >> CAUSE_SUSPENSION & 1) && lock->kind->may_sleep &&
        !make_spin(trials, trial, lock))
        return false;
    if (!(causes >> CAUSE_NESTING & 1) || !explainer->is_relative[number])
        return true;
    lock->is_private = true;
    return trial_note_setting(trials, trial,
                              (NamedValue){lock_option_key(trials->arena, lock->name, "private"),
                                           VALUE_FLAG, .number = true});
}

static bool neutralise(Explainer *explainer, Trial *trial, unsigned causes) {
    for (uint32_t i = 0; i < trial->model->lock_count; i++)
        if (!neutralise_lock(explainer, trial, i, causes))
            return false;
    if ((causes >> CAUSE_COSTS & 1) && !remove_costs(&explainer->trials, trial))
        return false;
    if (!(causes >> CAUSE_IPIS & 1))
        return true;
    trial->model->scheduler.notify = NOTIFY_ONE;
    return trial_note_setting(&explainer->trials, trial,
                              (NamedValue){"scheduler.notify", VALUE_TEXT, .text = "one"});
}

static const char *name_trial(Arena *arena, unsigned causes, const Subject *subject) {
    const char *name = "without";
    for (Cause cause = 0; name && cause < CAUSE_COUNT; cause++)
        if (causes >> cause & 1)
            name = arena_format(arena, "%s%s %s", name, causes % (1U << cause) ? "," : "",
                                CAUSE_NAMES[cause]);
    return name && (causes >> CAUSE_NESTING & 1)
               ? arena_format(arena, "%s (%s)", name, subject->name)
               : name;
}

static bool plan_trial(Explainer *explainer, const Subject *subject, unsigned causes,
                       size_t *number) {
    Trials *trials = &explainer->trials;
    *number = explainer->shared_trials[causes];
    if (causes == 0 || *number != NO_TRIAL)
        return true;
    *number = trials->items.count;
    if (!(causes >> CAUSE_NESTING & 1))
        explainer->shared_trials[causes] = *number;
    Trial *trial =
        trials_add(trials, trials->base.model, name_trial(trials->arena, causes, subject));
    return trial && neutralise(explainer, trial, causes);
}

static bool plan_trials(Explainer *explainer, Subject *subject) {
    unsigned present = causes_present(explainer, subject);
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (!plan_trial(explainer, subject, present & 1U << cause, &subject->trials[cause]))
            return false;
    bool has_several = present & (present - 1);
    return plan_trial(explainer, subject, has_several ? present : 0, &subject->trials[ALL_CAUSES]);
}

static void add_findings(const Explainer *explainer, const Subject *subject, Results *results) {
    results->findings[results->finding_count++] = measure(explainer, 0, subject);
    for (size_t cause = 0; cause <= ALL_CAUSES; cause++) {
        if (subject->trials[cause] == NO_TRIAL)
            continue;
        Finding finding = measure(explainer, subject->trials[cause], subject);
        finding.cause = cause == ALL_CAUSES ? "all of these" : CAUSE_NAMES[cause];
        finding.explains = 1 - (finding.simulated - finding.theory) / subject->gap;
        results->findings[results->finding_count++] = finding;
    }
}

static bool collect(Explainer *explainer, Results *results) {
    Trials *trials = &explainer->trials;
    Run *runs = reallocarray(results->runs, trials->items.count, sizeof(Run));
    results->runs = runs ? runs : results->runs;
    results->sort = SORT_EXPLANATION;
    results->findings = ARENA_NEW(&results->arena, Finding, (size_t)MOST_LOCKS * (CAUSE_COUNT + 2));
    if (!runs || !results->findings)
        return false;
    for (size_t i = 0; i < explainer->subject_count; i++)
        add_findings(explainer, &explainer->subjects[i], results);
    for (Trial *trial = trials->items.items; trial < trials->items.items + trials->items.count;
         trial++) {
        if (trial->run.replications > 0)
            runs[results->run_count++] = trial->run;
        trial->run = (Run){0};
    }
    return results_add_notes_of(results, trials->scenario) && results_conclude(results);
}

static bool experiment(Explainer *explainer, Results *results) {
    Trials *trials = &explainer->trials;
    explainer->is_relative =
        ARENA_NEW(trials->arena, bool, 2 * (size_t)trials->base.model->lock_count);
    if (!explainer->is_relative)
        return FAIL_NO_MEMORY(trials->error);
    if (!trials_add(trials, trials->base.model, "base") || !trials_run(trials))
        return false;
    choose_subjects(explainer);
    for (size_t i = 0; i < explainer->subject_count; i++)
        if (!plan_trials(explainer, &explainer->subjects[i]))
            return false;
    return trials_run(trials) && (collect(explainer, results) || FAIL_NO_MEMORY(trials->error));
}

bool explain(const Scenario *scenario, SweepOptions options, Results *results, Error *error) {
    Explainer explainer = {0};
    bool is_done = (results_init(results, scenario, "simulation", 1) || FAIL_NO_MEMORY(error)) &&
                   trials_init(&explainer.trials, scenario, options, &results->arena, error) &&
                   experiment(&explainer, results);
    trials_free(&explainer.trials);
    if (!is_done)
        results_free(results);
    return is_done;
}
