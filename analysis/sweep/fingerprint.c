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
    mix_bytes(hash, program->entries.items, program->entries.count * sizeof(uint32_t));
    mix_bytes(hash, program->pool_items.items, program->pool_items.count * sizeof(PoolItem));
    for (size_t i = 0; i < program->threads.count; i++)
        mix_number(hash, program->threads.items[i].pinned_cpu);
}

/* Ops only number their sites and signals, so what those numbers stand for counts as much. */
static void mix_links(uint64_t *hash, const Scenario *scenario, const LinkedProgram *code) {
    size_t place = 0;
    for (const Program *program = scenario->programs; program && program != code->program;
         program = program->next)
        place++;
    mix_number(hash, (double)place);
    if (!code->program)
        return;
    size_t site_bytes = names_count(&code->program->sites) * sizeof(uint32_t);
    mix_bytes(hash, code->sites, site_bytes);
    mix_bytes(hash, code->members, site_bytes);
    mix_bytes(hash, code->signals, names_count(&code->program->signals) * sizeof(uint32_t));
}

static void mix_model(uint64_t *hash, const Scenario *scenario, const Model *model) {
    mix_values(hash, model->settings);
    if (model->sample_factor > 1)
        mix_number(hash, model->sample_factor);
    for (uint32_t i = 0; i < model->lock_count; i++) {
        mix_text(hash, model->locks[i].name);
        mix_text(hash, model->locks[i].kind->name);
        mix_number(hash, model->locks[i].members);
    }
    for (uint32_t i = 0; i < model->site_count; i++) {
        mix_text(hash, model->sites[i].name);
        mix_number(hash, model->sites[i].lock);
    }
    for (uint32_t i = 0; i < model->signal_count; i++)
        mix_text(hash, model->signals[i]);
    for (size_t i = 0; i < model_program_count(model); i++)
        mix_links(hash, scenario, model_program(model, i));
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
            mix_model(&hash, scenario, experiment->model);
    }
    return hash;
}
