#include "script/layer.h"

#include <stdlib.h>
#include <string.h>

static int compare_rules(const void *left, const void *right) {
    const LockRule *a = left;
    const LockRule *b = right;
    if (a->is_pattern != b->is_pattern)
        return a->is_pattern ? -1 : 1;
    if (a->is_pattern && strlen(a->name) != strlen(b->name))
        return strlen(a->name) < strlen(b->name) ? -1 : 1;
    return strcmp(a->name, b->name);
}

LockRule *layer_exact_rule(const Layer *layer, const char *name) {
    LockRule wanted = {.name = name, .is_pattern = strchr(name, '*') != NULL};
    if (layer->rule_count == 0)
        return NULL;
    return bsearch(&wanted, layer->rules, layer->rule_count, sizeof wanted, compare_rules);
}

void layer_sort_rules(Layer *layer) {
    qsort(layer->rules, layer->rule_count, sizeof(LockRule), compare_rules);
}
