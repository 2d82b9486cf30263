#include "analysis/sweep/fingerprint.h"

#include <string.h>

#include "locks/kinds.h"

static void mix_bytes(uint64_t *hash, const void *bytes, size_t length) {
    *hash = scramble(*hash + length);
    for (size_t done = 0; done < length; done += sizeof *hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + done,
               length - done < sizeof word ? length - done : sizeof word);
        *hash = scramble(*hash ^ word) + RANDOM_STRIDE;
    }
}

static void mix_text(uint64_t *hash, const char *text) {
    mix_bytes(hash, text, text ? strlen(text) : 0);
}

static void mix_number(uint64_t *hash, double number) {
    mix_bytes(hash, &number, sizeof number);
}

static void mix_values(uint64_t *hash, NamedValues values) {
    for (size_t i = 0; i < values.count; i++) {
        mix_text(hash, values.items[i].key);
        mix_text(hash, values.items[i].text);
        mix_number(hash, values.items[i].number);
    }
}

static void mix_program(uint64_t *hash, const Program *program) {
    mix_bytes(hash, program->ops.items, program->ops.count * sizeof(Op));
    for (size_t i = 0; i < program->distributions.count; i++) {
        const Distribution *duration = &program->distributions.items[i];
        mix_number(hash, duration->shape);
        mix_number(hash, duration->mean);
        if (duration->shape == SHAPE_EMPIRICAL)
            mix_bytes(hash, duration->values, duration->value_count * sizeof(double));
        else
            mix_number(hash, duration->spread);
    }
    for (size_t i = 0; i < program->threads.count; i++)
        mix_number(hash, program->threads.items[i].pinned_cpu);
}

static void mix_model(uint64_t *hash, const Model *model) {
    mix_values(hash, model->settings);
    for (uint32_t i = 0; i < model->lock_count; i++) {
        mix_text(hash, model->locks[i].name);
        mix_text(hash, model->locks[i].kind->name);
    }
    for (uint32_t i = 0; i < model->site_count; i++)
        mix_text(hash, model->sites[i].name);
    for (uint32_t i = 0; i < model->signal_count; i++)
        mix_text(hash, model->signals[i]);
    for (uint32_t i = 0; i < model->group_count; i++) {
        mix_number(hash, model->groups[i].is_spread);
        mix_bytes(hash, model->groups[i].pins, model->groups[i].pin_count * sizeof(uint32_t));
    }
    for (size_t path = 0; path < PATH_COUNT; path++)
        mix_number(hash, model->paths[path].program != NULL);
}

uint64_t fingerprint_of(const Scenario *scenario) {
    uint64_t hash = 0;
    mix_text(&hash, PACKAGE_VERSION);
    mix_text(&hash, scenario->name);
    for (const Program *program = scenario->programs; program; program = program->next)
        mix_program(&hash, program);
    for (size_t i = 0; i < scenario->experiments.count; i++) {
        const Experiment *experiment = &scenario->experiments.items[i];
        mix_text(&hash, experiment->variant);
        mix_number(&hash, experiment->cpus);
        mix_values(&hash, experiment->settings);
        if (i == 0 || experiment->model != experiment[-1].model)
            mix_model(&hash, experiment->model);
    }
    return hash;
}
