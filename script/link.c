#include "script/link.h"

#include <string.h>

#include "base/text.h"
#include "locks/kinds.h"
#include "script/nestings.h"
#include "script/skews.h"

/* What the programs say about a lock. */
typedef struct {
    const char *name;
    Setting default_kind;
    uint32_t members, default_lines, stands_for;
    Preference default_prefer;
    double default_spin_ns, default_backoff_ns;
    bool is_line, is_taken, is_falsely_shared, is_unpreempted, is_unsampled, is_private, is_per_cpu;
    bool is_read, is_in_kernel, is_in_wake_path, is_in_dispatch_path;
    bool is_private_to_clones, is_shared_elsewhere, has_several_users;
} LockFacts;

typedef struct {
    Script *script;
    LockFacts *facts;
    uint32_t *places_in_row; /* by a member's number */
    SiteSpec *sites;
    const char **signals;
} Linker;

static uint32_t number_of(Script *script, Names *names, uint32_t scope, const char *text) {
    uint32_t number = names_add(names, scope, text);
    if (number == NO_NAME)
        script_need(script, NULL);
    return number;
}

static const char *row_name(const Program *program, uint32_t own_number) {
    const char *row = program->lock_usage.items[own_number].row;
    return row ? row : names_text(&program->locks, own_number);
}

static uint32_t place_in_row(Linker *linker, uint32_t row, const char *name) {
    uint32_t known = names_count(&linker->script->members);
    uint32_t number = number_of(linker->script, &linker->script->members, row, name);
    if (number == known)
        linker->places_in_row[number] = linker->facts[row].members++;
    return linker->places_in_row[number];
}

static LockFacts *learn_lock(Linker *linker, const Program *program, uint32_t own_number) {
    const char *name = row_name(program, own_number);
    const LockUsage *usage = &program->lock_usage.items[own_number];
    LockFacts *facts = &linker->facts[number_of(linker->script, &linker->script->locks, 0, name)];
    facts->name = name;
    facts->is_read |= usage->is_read;
    facts->is_line |= usage->is_line;
    facts->is_taken |= usage->is_taken;
    facts->is_falsely_shared |= usage->is_falsely_shared;
    facts->is_unpreempted |= usage->is_unpreempted;
    facts->is_unsampled |= usage->is_unsampled;
    facts->is_private |= usage->is_private;
    facts->is_per_cpu |= usage->is_per_cpu;
    if (facts->is_line && facts->is_taken)
        script_fail(
            linker->script, linker->script->scenario->file,
            "\"%s\" is used both as a lock and as a cache line; give each a name of its own", name);
    if (usage->default_backoff_ns > 0)
        facts->default_backoff_ns = usage->default_backoff_ns;
    if (usage->default_lines > facts->default_lines)
        facts->default_lines = usage->default_lines;
    if (usage->stands_for > 0)
        facts->stands_for = usage->stands_for;
    if (usage->default_spin_ns > 0)
        facts->default_spin_ns = usage->default_spin_ns;
    if (usage->default_prefer != PREFER_READERS)
        facts->default_prefer = usage->default_prefer;
    if (usage->default_kind)
        facts->default_kind =
            (Setting){.place = usage->default_kind_place, .text = usage->default_kind};
    return facts;
}

static void link_names(Linker *linker, LinkedProgram *code) {
    Script *script = linker->script;
    const Program *program = code->program;
    uint32_t *members = KEPT_NEW(script, uint32_t, names_count(&program->sites));
    uint32_t *sites = KEPT_NEW(script, uint32_t, names_count(&program->sites));
    for (uint32_t i = 0; i < names_count(&program->sites); i++) {
        uint32_t lock = names_scope(&program->sites, i);
        SiteSpec site = {names_text(&program->sites, i),
                         names_find(&script->locks, 0, row_name(program, lock))};
        members[i] = place_in_row(linker, site.lock, names_text(&program->locks, lock));
        sites[i] = number_of(script, &script->sites, site.lock, site.name);
        linker->sites[sites[i]] = site;
    }
    uint32_t *signals = KEPT_NEW(script, uint32_t, names_count(&program->signals));
    for (uint32_t i = 0; i < names_count(&program->signals); i++) {
        const char *name = names_text(&program->signals, i);
        signals[i] = number_of(script, &script->signals, names_scope(&program->signals, i), name);
        linker->signals[signals[i]] = name;
    }
    code->sites = sites;
    code->members = members;
    code->signals = signals;
}

static void link_group(Linker *linker, Group *group) {
    const Program *program = group->code.program;
    for (uint32_t i = 0; i < names_count(&program->locks); i++) {
        LockFacts *facts = learn_lock(linker, program, i);
        bool is_own = group_is_cloned(group) && !program->has_kernel &&
                      program->lock_usage.items[i].has_one_user;
        *(is_own ? &facts->is_private_to_clones : &facts->is_shared_elsewhere) = true;
        facts->has_several_users |=
            !group_runs_once(group) || !program->lock_usage.items[i].has_one_user;
    }
    link_names(linker, &group->code);
}

static void link_path(Linker *linker, LinkedProgram *code, KernelPath path) {
    for (uint32_t i = 0; i < names_count(&code->program->locks); i++) {
        LockFacts *facts = learn_lock(linker, code->program, i);
        facts->is_in_kernel = facts->is_shared_elsewhere = facts->has_several_users = true;
        facts->is_in_dispatch_path |= path == PATH_DISPATCH;
        facts->is_in_wake_path |= path == PATH_WAKE;
    }
    link_names(linker, code);
}

static void apply_rule(LockRule *rule, Setting *options) {
    if (!rule)
        return;
    rule->has_matched = true;
    section_overlay(LOCK_KEYS, options, rule->options);
}

/* A pattern's kind is for the locks that it matches, and not for the lines. */
static void apply_pattern(LockRule *rule, const LockFacts *facts, Setting *options) {
    Setting kind = options[LOCK_KIND];
    apply_rule(rule, options);
    if (facts->is_line)
        options[LOCK_KIND] = kind;
}

/* Option by option, a later source wins; within one, the exact name and then the longest pattern.
 */
static void gather_options(const Layers *layers, const LockFacts *facts, Setting *options) {
    memset(options, 0, LOCK_KEYS.count * sizeof *options);

    for (size_t i = 0; i < layers->count; i++) {
        const Layer *layer = layers->items[i];
        for (size_t k = 0; k < layer->pattern_count; k++)
            if (matches_pattern(layer->rules[k].name, facts->name))
                apply_pattern(&layer->rules[k], facts, options);
        apply_rule(layer_exact_rule(layer, facts->name), options);
    }
}

static const LockKind *kind_named(Script *script, const Setting *kind) {
    const LockKind *found = kind->place ? lock_kind_find(kind->text, script->error) : &SPIN_LOCK;
    if (!found)
        script_raise_at(script, kind->place);
    return found;
}

static const LockKind *kind_of_row(Script *script, const LockFacts *facts, const Setting *kind) {
    if (facts->is_line && kind->place && strcmp(kind->text, CACHE_LINE.name) != 0)
        script_fail(script, kind->place,
                    "\"%s\" is a cache line, so it has no lock kind; private, shards and remove "
                    "apply to it",
                    facts->name);
    if (facts->is_line)
        return &CACHE_LINE;
    kind_named(script, &facts->default_kind); /* a trace's mistake is one even if overridden */
    return kind_named(script, kind);
}

static LockSpec specify_lock(Script *script, const LockFacts *facts, const Setting *options,
                             double step_ns) {
    const Setting *kind = options[LOCK_KIND].place ? &options[LOCK_KIND] : &facts->default_kind;
    LockSpec spec = lock_spec_default(facts->name, kind_of_row(script, facts, kind));
    spec.is_falsely_shared = facts->is_falsely_shared;
    /* Slices are not stretched with the holds that stand for many, so must not end inside them. */
    spec.defers_preemption =
        facts->stands_for > 1 ||
        (facts->is_unpreempted && !options[LOCK_PREEMPT].place &&
         (!spec.kind->may_sleep || kind_named(script, &facts->default_kind)->may_sleep));
    spec.stands_for = facts->stands_for;
    spec.backoff = ticks_from_steps(facts->default_backoff_ns / step_ns);
    spec.members = facts->members;
    spec.lines = facts->default_lines;
    spec.prefer = facts->default_prefer;
    if (facts->default_spin_ns > 0)
        spec.spin = ticks_from_steps(facts->default_spin_ns / step_ns);
    spec.is_private =
        facts->is_private || (facts->is_private_to_clones && !facts->is_shared_elsewhere);
    spec.is_per_cpu = facts->is_per_cpu;
    spec.is_in_kernel = facts->is_in_kernel;
    spec.is_in_wake_path = facts->is_in_wake_path;
    spec.is_in_dispatch_path = facts->is_in_dispatch_path;
    spec.is_line = facts->is_line;
    spec.is_read = facts->is_read;
    spec.is_spin_given = options[LOCK_SPIN_TIME].place != NULL || facts->default_spin_ns > 0;
    spec.has_one_user = !facts->has_several_users;
    section_store(script, LOCK_KEYS, options, step_ns, &spec);
    if (!facts->is_in_kernel || spec.is_removed)
        return spec;
    if (spec.kind->may_sleep)
        script_fail(script, kind->place,
                    "a kernel path takes \"%s\", so it must be of a spinning kind, not \"%s\"",
                    spec.name, spec.kind->name);
    spec.is_preemptible = false;
    return spec;
}

static void note_serialized_readers(Script *script, const LockSpec *locks, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        const LockSpec *lock = &locks[i];
        if (lock->is_read && !lock->kind->admits_readers && !lock->is_removed &&
            !lock->is_private) {
            script_warn(script,
                        SCRATCH_FORMAT(
                            script,
                            "Lock \"%s\" is taken shared, but a %s lock admits "
                            "one holder at a time; rwlock, rwsem, rwspin and rwsuspend admit more.",
                            lock->name, lock->kind->name));
            return;
        }
    }
}

static void note_private_locks(Script *script, const LockFacts *facts, const LockSpec *locks,
                               uint32_t count) {
    const char *first = NULL;
    uint32_t others = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (facts[i].is_private_to_clones && locks[i].is_private) {
            others += first != NULL;
            first = first ? first : locks[i].name;
        }
    }
    if (first)
        script_note(
            script,
            SCRATCH_FORMAT(script,
                           "Private to each copy, since only one recorded thread took it: %s%s.",
                           first, others ? SCRATCH_FORMAT(script, ", and %u more", others) : ""));
}

static void describe_lock(Script *script, const LockSpec *lock, const Setting *given,
                          NamedValues *values) {
    const char *prefix = key_place(script, "locks", (Key){.text = lock->name});
    if (given[LOCK_KIND].place)
        values->items[values->count++] = (NamedValue){KEPT_FORMAT(script, "%s.kind", prefix),
                                                      VALUE_TEXT, .text = lock->kind->name};
    LockSpec usual = lock_spec_default(lock->name, lock->kind);
    section_describe(script, LOCK_KEYS, prefix, lock, &usual, given, values);
}

static NamedValues specify_locks(Linker *linker, const Layers *layers, Model *model) {
    Script *script = linker->script;
    LockSpec *locks = KEPT_NEW(script, LockSpec, model->lock_count);
    Setting *options = section_new(script, LOCK_KEYS);
    NamedValues described = {
        .items = SCRATCH_NEW(script, NamedValue, LOCK_KEYS.count * model->lock_count)};
    uint64_t instances = 0;
    for (uint32_t i = 0; i < model->lock_count; i++) {
        gather_options(layers, &linker->facts[i], options);
        locks[i] = specify_lock(script, &linker->facts[i], options, model->machine.step_ns);
        locks[i].shortening = linker->facts[i].is_unsampled ? model->sample_factor : 1;
        describe_lock(script, &locks[i], options, &described);
        instances += locks[i].members * locks[i].shards;
    }
    if (instances > MAX_LOCKS)
        script_fail(script, script->scenario->file,
                    "locks: with their shards there are more than the limit of %d", MAX_LOCKS);
    note_serialized_readers(script, locks, model->lock_count);
    note_private_locks(script, linker->facts, locks, model->lock_count);
    model->locks = locks;
    link_nestings(script, model, locks);
    link_skews(script, model, locks);
    return described;
}

static Linker new_linker(Script *script, const Model *model) {
    size_t locks = 0;
    size_t sites = 0;
    size_t signals = 0;
    for (size_t i = 0; i < model_program_count(model); i++) {
        const Program *program = model_program(model, i)->program;
        locks += program ? names_count(&program->locks) : 0;
        sites += program ? names_count(&program->sites) : 0;
        signals += program ? names_count(&program->signals) : 0;
    }
    names_free(&script->locks);
    names_free(&script->members);
    names_free(&script->sites);
    names_free(&script->signals);
    return (Linker){script, SCRATCH_NEW(script, LockFacts, locks),
                    SCRATCH_NEW(script, uint32_t, locks), KEPT_NEW(script, SiteSpec, sites),
                    KEPT_NEW(script, const char *, signals)};
}

NamedValues link_model(Script *script, const Layers *layers, Model *model, Group *groups) {
    Linker linker = new_linker(script, model);
    for (uint32_t i = 0; i < model->group_count; i++)
        link_group(&linker, &groups[i]);
    for (KernelPath path = 0; path < PATH_COUNT; path++)
        if (model->paths[path].program)
            link_path(&linker, &model->paths[path], path);
    model->sites = linker.sites;
    model->signals = linker.signals;
    model->lock_count = names_count(&script->locks);
    model->site_count = names_count(&script->sites);
    model->signal_count = names_count(&script->signals);
    return specify_locks(&linker, layers, model);
}

void link_check_rules_matched(Script *script, const Layer *layer) {
    for (const LockRule *rule = layer->rules; rule && rule < layer->rules + layer->rule_count;
         rule++) {
        if (rule->has_matched)
            continue;
        const Model *base = script->scenario->experiments.items[0].model;
        Spelling spelling = {.word = rule->name};
        for (uint32_t i = 0; i < base->lock_count; i++)
            spelling_offer(&spelling, base->locks[i].name);
        error_set(script->error, ERROR_INPUT, "\"%s\" matches no lock that the workload takes",
                  rule->name);
        spelling_advise(&spelling, script->error);
        script_raise_at(script, rule->place);
    }
}
