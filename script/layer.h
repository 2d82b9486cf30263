/* One source of settings: the scenario, what `adjust` returned, a variant, or the command line.
 * Each is checked on its own, so an error names the source; later ones are laid over earlier. */
#pragma once

#include "script/keys.h"
#include "sim/cpu_list.h"

typedef struct {
    const char *name, *place;
    bool is_pattern;
    bool has_matched; /* in any variant */
    Setting *options;
} LockRule;

typedef struct {
    const char *place;
    size_t position; /* in the workload's list, from 1; or 0 if the workload is a single table */
    Setting *settings;
} GroupLayer;

/* The settings are NULL for a section that the source leaves out. */
typedef struct Layer {
    Setting *top, *machine, *scheduler, *run;
    bool replaces_machine;
    const CpuList *cpus;
    LockRule *rules; /* patterns from the shortest to the longest, then exact names in order */
    size_t rule_count, pattern_count;
    GroupLayer *groups;
    size_t group_count;
} Layer;

enum { MOST_LAYERS = 8 };

/* Earliest first. */
typedef struct {
    const Layer *items[MOST_LAYERS];
    size_t count;
} Layers;

void layer_sort_rules(Layer *layer);

/* The rule for exactly this name, or NULL. */
LockRule *layer_exact_rule(const Layer *layer, const char *name);
