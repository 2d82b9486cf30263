#include "sim/model.h"

#include <stdlib.h>

const char *sharing_of(const LockSpec *lock) {
    return !lock->is_line ? NULL : lock->is_falsely_shared ? "false" : "true";
}

uint32_t group_role_count(const Group *group) {
    const Program *program = group->code.program;
    if (!group_is_cloned(group) || !program->has_dependencies)
        return 0;
    uint32_t roles = 0;
    for (size_t i = 0; i < program->threads.count; i++)
        roles += program->threads.items[i].entry_count > 0;
    return roles;
}

uint64_t group_thread_count(const Group *group, uint32_t cpus) {
    if (group_runs_once(group))
        return group->code.program->threads.count;
    uint64_t filling = group->threads_per_cpu * cpus;
    uint32_t roles = group_role_count(group);
    return group->threads + (roles > 0 ? (filling + roles - 1) / roles * roles : filling);
}

uint64_t model_thread_count(const Model *model, uint32_t cpus) {
    uint64_t threads = 0;
    for (uint32_t i = 0; i < model->group_count; i++)
        threads += group_thread_count(&model->groups[i], cpus);
    return threads;
}

const Group *model_recording(const Model *model) {
    for (const Group *group = model->groups; group < model->groups + model->group_count; group++)
        if (program_is_recording(group->code.program))
            return group;
    return NULL;
}

bool model_runs_to_end(const Model *model) {
    for (uint32_t i = 0; i < model->group_count; i++)
        if (!group_runs_once(&model->groups[i]) && !model->groups[i].is_background)
            return false;
    return true;
}

size_t scenario_base_count(const Scenario *scenario) {
    const Experiment *experiments = scenario->experiments.items;
    size_t count = 1;
    while (count < scenario->experiments.count &&
           experiments[count].variant == experiments[0].variant)
        count++;
    return count;
}

void scenario_free(Scenario *scenario) {
    for (Program *program = scenario->programs, *next; program; program = next) {
        next = program->next;
        program_free(program);
    }
    free(scenario->experiments.items);
    free(scenario->notes.items);
    free(scenario->doubts.items);
    free(scenario->files.items);
    arena_free(&scenario->arena);
    *scenario = (Scenario){0};
}
