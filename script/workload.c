#include "script/workload.h"

#include <string.h>

#include "base/text.h"
#include "script/pins.h"
#include "script/programs.h"
#include "traces/trace.h"

typedef struct {
    GroupLayer *items;
    size_t count;
} Groups;

static bool has_program(const GroupLayer *group) {
    return group->settings[GROUP_TRANSACTION].place || group->settings[GROUP_TRACE].place;
}

static void overlay_group(GroupLayer *group, const GroupLayer *later) {
    Setting *settings = group->settings;
    if (has_program(later))
        settings[GROUP_TRANSACTION].place = settings[GROUP_TRACE].place = NULL;
    if (later->settings[GROUP_TRANSACTION].place)
        settings[GROUP_REPLAY].place = NULL;
    if (later->settings[GROUP_THREADS].place || later->settings[GROUP_THREADS_PER_CPU].place)
        settings[GROUP_THREADS].place = settings[GROUP_THREADS_PER_CPU].place = NULL;
    section_overlay(GROUP_KEYS, settings, later->settings);
}

/* A whole list of whole groups starts afresh, as does one whole group laid over several. */
static bool starts_afresh(const Groups *groups, const Layer *layer) {
    if (groups->count == 0)
        return true;
    if (layer->groups[0].position == 0)
        return groups->count > 1 && has_program(&layer->groups[0]);
    for (size_t i = 0; i < layer->group_count; i++)
        if (layer->groups[i].position != i + 1 || !has_program(&layer->groups[i]))
            return false;
    return true;
}

/* Otherwise a list changes groups by position, and a single table changes them all. */
static void overlay_layer(Script *script, Groups *groups, const Layer *layer) {
    if (starts_afresh(groups, layer)) {
        *groups = (Groups){SCRATCH_NEW(script, GroupLayer, layer->group_count), layer->group_count};
        for (size_t i = 0; i < groups->count; i++) {
            groups->items[i] = layer->groups[i];
            groups->items[i].settings = section_new(script, GROUP_KEYS);
        }
    }
    for (const GroupLayer *later = layer->groups; later < layer->groups + layer->group_count;
         later++) {
        if (later->position > groups->count)
            script_fail(script, later->place, "the workload has only %zu group%s", groups->count,
                        groups->count == 1 ? "" : "s");
        for (size_t i = 0; later->position == 0 && i < groups->count; i++)
            overlay_group(&groups->items[i], later);
        if (later->position > 0)
            overlay_group(&groups->items[later->position - 1], later);
    }
}

static void note_clone(Script *script, const Program *program) {
    script_note(script, "Replay: clone. Copies of the recorded threads fill the machine and draw "
                        "their transactions at random. To run each recorded thread just once, use "
                        "--set workload.replay=recorded");
    double share = program->share_outside_transactions;
    if (share >= 0.01)
        (share >= 0.1 ? script_warn : script_note)(
            script, SCRATCH_FORMAT(script,
                                   "Clones leave out the %.0f%% of the trace's work that no "
                                   "commit mark follows.",
                                   100 * share));
}

static void note_recorded(Script *script, const Setting *settings, const Program *program,
                          const char *reason) {
    bool may_clone = !program_is_recording(program) ||
                     (program->has_commits && !program->is_server && !program->has_dependencies);
    script_note(
        script,
        SCRATCH_FORMAT(
            script, "Replay: recorded%s%s. Each recorded thread runs once.%s",
            reason ? ", because " : "", reason ? reason : "",
            may_clone ? " To fill the machine with copies of them, use --set workload.replay=clone"
                      : ""));
    if (settings[GROUP_THREADS].place || settings[GROUP_THREADS_PER_CPU].place)
        script_warn(script,
                    "A recorded replay has the trace's own threads, so workload.threads and "
                    "workload.threads_per_cpu have no effect on it.");
}

static void note_command(Script *script, const Program *program) {
    CommandEnd end =
        command_has_ended(script->request->command) ? script->request->command : program->command;
    if (!command_has_failed(script->scenario->command))
        script->scenario->command = end;
    if (command_has_failed(end))
        script_doubt(script, script_need(script, describe_failure(end, &script->scratch)));
}

static void note_gap(Script *script, const char *reason) {
    script_doubt(script,
                 reason ? SCRATCH_FORMAT(script, CANNOT_TELL ": %s", reason) : CANNOT_TELL ".");
}

/* A recording that looked for traffic says how large its host's cache was. */
static void note_unmeasured_traffic(Script *script, const Program *program) {
    if (program->host_cache == 0)
        script_note(script, "This recording has no memory traffic, which may hold a real machine "
                            "back further. Record the program again to measure it.");
}

static void note_trust(Script *script, const Program *program) {
    note_command(script, program);
    for (size_t i = 0; i < program->doubts.count; i++)
        if (!doubt_has_size(program->doubts.items[i]))
            note_gap(script, program->doubts.items[i].place);
    for (size_t i = 0; i < program->warnings.count; i++)
        script_warn(script, program->warnings.items[i]);
    if (program->sample_factor > 1)
        script_note(script,
                    SCRATCH_FORMAT(script,
                                   "The trace is a sample: 1 part in %u, taken evenly from every "
                                   "thread. Times and counts are scaled up to the whole.",
                                   program->sample_factor));
    if (!program_is_recording(program))
        return;
    script->scenario->has_recording = true;
    if (program->has_kernel)
        script_note(script,
                    "Memory bandwidth, the capacity of shared caches and plain shared data "
                    "in user space were not looked at, and may hold a real machine back further.");
    else if (program->is_deep || program->was_sampled)
        note_unmeasured_traffic(script, program);
    else if (program->was_examined)
        script_note(script, "Plain shared data was not looked at: cache lines that threads share "
                            "without locks or atomics, and memory bandwidth, may hold a real "
                            "machine back further. --deep finds such lines.");
    else
        note_gap(script, "this recording was not searched for shared atomics and spinning. For "
                         "that, record the program again with smpsim predict.");
}

static const char *transaction_in(const Group *group) {
    const Program *program = group->code.program;
    if (program->has_commits)
        return program->is_server ? ONE_REQUEST : UP_TO_A_COMMIT;
    if (group_is_cloned(group))
        return "one recorded thread's work";
    return group->is_saturated ? "the work between two waits" : WHOLE_RECORDING;
}

static void note_transaction(Script *script, const Group *group) {
    const Program *program = group->code.program;
    if (!script->scenario->transaction)
        script->scenario->transaction = transaction_in(group);
    if (program_is_recording(program))
        script_note(
            script,
            SCRATCH_FORMAT(
                script, "A transaction is %s.%s", transaction_in(group),
                program->is_server
                    ? " The server is replayed as saturated: it never waits for its clients."
                    : ""));
}

static void load_trace(Script *script, const Setting *settings, double step_ns, Group *group) {
    const char *reason = NULL;
    group->code.program = program_from_trace(script, &settings[GROUP_TRACE], step_ns);
    note_trust(script, group->code.program);
    if (group->is_saturated)
        script_note(script, "Saturated: I/O waits and sleeps are skipped. In a recorded replay "
                            "without commit marks, each counts as the end of a transaction.");
    if (!settings[GROUP_REPLAY].place)
        group->replay = trace_default_replay(group->code.program, &reason);
    if (group_is_cloned(group))
        note_clone(script, group->code.program);
    else
        note_recorded(script, settings, group->code.program, reason);
    note_transaction(script, group);
}

/* Its name alone will do, without its place. */
static uint32_t find_routine(Script *script, const Program *program, const Setting *spread) {
    size_t length = strlen(spread->text);
    uint32_t exact = names_find(&program->routine_names, 0, spread->text);
    if (exact != NO_NAME)
        return exact + 1;
    Spelling spelling = {.word = spread->text};
    for (size_t i = 0; i < program->routines.count; i++) {
        const char *name = program->routines.items[i].name;
        if (strncmp(name, spread->text, length) == 0 && strncmp(name + length, " (", 2) == 0)
            return (uint32_t)i + 1;
        spelling_offer(&spelling, name);
    }
    error_set(script->error, ERROR_INPUT, "the workload has no routine \"%.80s\"", spread->text);
    spelling_advise(&spelling, script->error);
    script_raise_at(script, spread->place);
}

static Group build_group(Script *script, const GroupLayer *layer, double step_ns) {
    const Setting *settings = layer->settings;
    if (!has_program(layer))
        script_fail(script, layer->place, "it needs transaction = { ... } or trace = \"FILE\"");
    Group group = {.name = settings[GROUP_NAME].text,
                   .replay = REPLAY_NONE,
                   .traffic_scale = 1,
                   .allows_excerpts =
                       script->request->allows_excerpts && settings[GROUP_TRACE].place};
    if (!group.name)
        group.name = layer->position ? KEPT_FORMAT(script, "group%zu", layer->position) : "worker";
    section_store(script, GROUP_KEYS, settings, step_ns, &group);
    if (group.threads == 0 && group.threads_per_cpu == 0)
        group.threads_per_cpu = 1;
    if (settings[GROUP_PIN].place)
        pins_read(script, &settings[GROUP_PIN], &group);
    if (settings[GROUP_TRACE].place)
        load_trace(script, settings, step_ns, &group);
    else if (settings[GROUP_REPLAY].place)
        script_fail(script, settings[GROUP_REPLAY].place, "only a trace can be replayed");
    else
        group.code.program =
            program_from_ops(script, &settings[GROUP_TRANSACTION],
                             (CompileOptions){.default_site = group.name, .step_ns = step_ns});
    if (settings[GROUP_SPREAD].place && !script->request->has_stand_in)
        group.spread_routine = find_routine(script, group.code.program, &settings[GROUP_SPREAD]);
    return group;
}

/* As --set would give them. */
static NamedValue describe_pins(Script *script, const char *prefix, const Group *group) {
    NamedValue value = {KEPT_FORMAT(script, "%s.pin", prefix), VALUE_FLAG,
                        .number = group->is_spread};
    if (group->pin_count == 0)
        return value;
    char *text = KEPT_NEW(script, char, 3 + (size_t)group->pin_count * strlen("4294967295,"));
    char *end = text;
    for (uint32_t i = 0; i < group->pin_count; i++)
        end += sprintf(end, "%c%u", i > 0 ? ',' : '{', group->pins[i]);
    *end = '}';
    return (NamedValue){value.key, VALUE_TEXT, .text = text};
}

static void describe_group(Script *script, const char *prefix, Group group, Setting *given,
                           NamedValues *values) {
    if (group_runs_once(&group)) {
        group.threads = group.threads_per_cpu = 0;
        given[GROUP_THREADS].place = given[GROUP_THREADS_PER_CPU].place = NULL;
    }
    section_describe(script, GROUP_KEYS, prefix, &group,
                     &(Group){.replay = REPLAY_NONE, .traffic_scale = 1}, given, values);
    if (given[GROUP_SPREAD].place)
        values->items[values->count++] = (NamedValue){KEPT_FORMAT(script, "%s.spread", prefix),
                                                      VALUE_TEXT, .text = given[GROUP_SPREAD].text};
    if (given[GROUP_PIN].place)
        values->items[values->count++] = describe_pins(script, prefix, &group);
}

Group *workload_resolve(Script *script, const Layers *layers, double step_ns, uint32_t *count,
                        NamedValues *described) {
    Groups merged = {0};
    for (size_t i = 0; i < layers->count; i++)
        if (layers->items[i]->groups)
            overlay_layer(script, &merged, layers->items[i]);
    if (merged.count == 0)
        script_fail(script, script->scenario->file,
                    "workload: it is missing; add workload = { transaction = { work(1000) } }");
    Group *groups = KEPT_NEW(script, Group, merged.count);
    *described =
        (NamedValues){.items = SCRATCH_NEW(script, NamedValue, GROUP_KEYS.count * merged.count)};
    bool is_measured = false;
    for (size_t i = 0; i < merged.count; i++) {
        groups[i] = build_group(script, &merged.items[i], step_ns);
        is_measured |= !groups[i].is_background;
        const char *prefix =
            merged.count == 1 ? "workload" : SCRATCH_FORMAT(script, "workload[%zu]", i + 1);
        describe_group(script, prefix, groups[i], merged.items[i].settings, described);
    }
    if (!is_measured)
        script_fail(script, script->scenario->file,
                    "workload: every group is in the background, so there is nothing to measure");
    *count = (uint32_t)merged.count;
    return groups;
}
