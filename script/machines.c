#include "script/machines.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "script/machine_file.h"

enum { LONGEST_CHAIN = 16 };

/* A machine file may itself name a preset to start from. */
static Setting *with_presets(Script *script, const Setting *own) {
    const Setting *chain[LONGEST_CHAIN] = {own};
    size_t length = 1;
    for (; chain[length - 1][MACHINE_PRESET].place; length++) {
        const Setting *choice = &chain[length - 1][MACHINE_PRESET];
        if (length == LONGEST_CHAIN)
            script_fail(script, choice->place, "the machine files name each other in a circle");
        chain[length] = machine_file_read(script, choice);
    }
    Setting *settings = section_new(script, MACHINE_KEYS);
    while (length > 0)
        section_overlay(MACHINE_KEYS, settings, chain[--length]);
    return settings;
}

/* The trace's work took the host's time, so what a CPU does by itself must cost the same. */
static bool is_within_one_cpu(ptrdiff_t key) {
    return key == MACHINE_STEP_NS || key == MACHINE_LOCK_COST || key == MACHINE_ATOMIC_COST ||
           key == MACHINE_SYSCALL_COST || key == MACHINE_LOCAL_WAKE_COST ||
           key == MACHINE_CORE_BANDWIDTH;
}

static Setting *with_recorded_costs(Script *script, const Program *recording, const Setting *own,
                                    bool is_beyond_host) {
    Setting *settings = section_new(script, MACHINE_KEYS);
    if (is_beyond_host) {
        settings[MACHINE_PRESET] = (Setting){recording->costs.items->place, .text = USUAL_SERVER};
        settings = with_presets(script, settings);
    }
    for (size_t i = 0; i < recording->costs.count; i++) {
        const RecordedCost *cost = &recording->costs.items[i];
        const Field *field =
            section_find(script, MACHINE_KEYS, (Key){.text = cost->key}, cost->place);
        bool is_step = field == &MACHINE_KEYS.fields[MACHINE_STEP_NS];
        if (is_step && (cost->nanoseconds < field->min || cost->nanoseconds > field->max))
            script_fail(script, cost->place, "step_ns: expected %g to %g", field->min, field->max);
        bool is_of_memory = field->type == FIELD_BYTES || field->type == FIELD_BANDWIDTH;
        if (!is_step && !is_of_memory && field->type != FIELD_DURATION)
            script_fail(script, cost->place, "a trace can only give costs, and %s is not one",
                        cost->key);
        if (!is_beyond_host || is_within_one_cpu(field - MACHINE_KEYS.fields))
            settings[field - MACHINE_KEYS.fields] =
                (Setting){cost->place, .number = {cost->nanoseconds, !is_step}};
    }
    section_overlay(MACHINE_KEYS, settings, own);
    return settings;
}

static void warn_of_other_step(Script *script, const Program *recording, double step_ns) {
    for (size_t i = 0; i < recording->costs.count; i++) {
        const RecordedCost *cost = &recording->costs.items[i];
        if (strcmp(cost->key, "step_ns") == 0 && cost->nanoseconds != step_ns)
            script_warn(script,
                        SCRATCH_FORMAT(script,
                                       "A step of the trace took %g ns, but takes %g on this "
                                       "machine, which stretches its sleeps too. To keep the "
                                       "trace's, add --set machine.step_ns=%g.",
                                       cost->nanoseconds, step_ns, cost->nanoseconds));
    }
}

/* These costs stand for the kernel's code, so they would count it twice where it was traced. */
static void leave_costs_to_paths(Machine *machine, const Program *recording, const Setting *own) {
    if (recording->paths[PATH_WAKE] && !own[MACHINE_WAKE_COST].place)
        machine->wake_cost = 0;
    if (recording->paths[PATH_DISPATCH] && !own[MACHINE_CONTEXT_SWITCH].place)
        machine->context_switch = 0;
}

Machine machine_resolve(Script *script, const Layers *layers, const Program *recording,
                        bool is_beyond_host) {
    Setting *own = section_new(script, MACHINE_KEYS);
    for (size_t i = 0; i < layers->count; i++) {
        if (layers->items[i]->replaces_machine)
            own = section_new(script, MACHINE_KEYS);
        section_overlay(MACHINE_KEYS, own, layers->items[i]->machine);
    }
    const char *choice = own[MACHINE_PRESET].text;
    const Setting *settings = !choice && recording
                                  ? with_recorded_costs(script, recording, own, is_beyond_host)
                                  : with_presets(script, own);
    Machine machine = {.name = choice           ? file_name_of(choice)
                               : is_beyond_host ? USUAL_SERVER
                               : recording      ? RECORDED_MACHINE
                                                : "ideal",
                       .step_ns = 1,
                       .core_speed = 1,
                       .sockets = 1,
                       .smt = 1,
                       .smt_slowdown = 1,
                       .memory_domains = 1,
                       .transfer_occupancy = 1};
    for (size_t key = MACHINE_STEP_NS; key < MACHINE_KEYS.count; key++)
        machine.is_changed |= own[key].place != NULL;
    if (settings[MACHINE_STEP_NS].place)
        machine.step_ns = settings[MACHINE_STEP_NS].number.amount;
    if (recording && !own[MACHINE_STEP_NS].place)
        warn_of_other_step(script, recording, machine.step_ns);
    section_store(script, MACHINE_KEYS, settings, machine.step_ns, &machine);
    if (!settings[MACHINE_CLUSTER_TRANSFER].place)
        machine.cluster_transfer = machine.line_transfer;
    if (!settings[MACHINE_SOCKET_TRANSFER].place)
        machine.socket_transfer = machine.cluster_transfer;
    if (recording)
        leave_costs_to_paths(&machine, recording, own);
    if (!settings[MACHINE_LOCAL_WAKE_COST].place || machine.local_wake_cost > machine.wake_cost)
        machine.local_wake_cost = machine.wake_cost;
    if (!settings[MACHINE_ATOMIC_COST].place)
        machine.atomic_cost = machine.lock_cost / 2;
    if (settings[MACHINE_WARNING].place)
        script_warn(script, settings[MACHINE_WARNING].text);
    return machine;
}

void machine_warn_if_extended(Script *script, const Machine *machine, uint32_t cpus) {
    uint64_t own_cpus = machine->sockets * machine->cores * machine->smt;
    if (own_cpus == 0 || cpus <= own_cpus)
        return;
    const char *how = machine->extend == EXTEND_CORES
                          ? "more cores in each socket, as near as the others"
                          : "more sockets like its own, each one hop from the others";
    script_warn(script,
                SCRATCH_FORMAT(script,
                               "Machine %s has %" PRIu64 " CPUs. Beyond that it is extended "
                               "with %s, so those results are an extrapolation. To "
                               "oversubscribe it instead, set workload.threads.",
                               machine->name, own_cpus, how));
}
