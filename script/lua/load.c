/* Reads the sources of settings, and walks the sweep over variants and CPU counts. */
#include <string.h>

#include "base/text.h"
#include "script/experiment.h"
#include "script/link.h"
#include "script/lua/assignment.h"
#include "script/lua/layer_reader.h"
#include "script/lua/sandbox.h"
#include "script/lua/values.h"

typedef struct {
    const char *name;
    const Layer *layers[2]; /* from the scenario and from the command line; either may be NULL */
} Variant;

typedef struct {
    Script *script;
    const Layer *scenario;
    const Layer *machine_option, *assignments, *seed_option;
    const CpuList *cpus_option;
    const Layer **adjustments; /* by CPU count, if the scenario has `adjust` */
    Variant *variants;
    size_t variant_count;
} Sources;

static const Layer *read_scenario_file(Script *script) {
    const char *path = script->request->path;
    sandbox_run_file(script, path);
    if (!lua_istable(script->lua, -1))
        script_fail(script, path,
                    "return: a scenario must return a table, not %s, as in: "
                    "return { workload = { transaction = { work(1000) } } }",
                    value_describe(script, -1));
    return layer_read(script, SCRATCH_FORMAT(script, "%s:", path), path, TOP_KEYS.count);
}

/* As if the user had written { workload = { trace = { ... } } }. */
static const Layer *make_scenario_for_traces(Script *script) {
    lua_State *lua = script->lua;
    lua_newtable(lua);
    lua_newtable(lua);
    lua_newtable(lua);
    for (size_t i = 0; i < script->request->trace_count; i++) {
        lua_pushstring(lua, script->request->traces[i]);
        lua_rawseti(lua, -2, (lua_Integer)i + 1);
    }
    lua_setfield(lua, -2, "trace");
    lua_setfield(lua, -2, "workload");
    return layer_read(script, SCRATCH_FORMAT(script, "%s:", script->scenario->file), NULL,
                      TOP_KEYS.count);
}

static void read_command_line(Sources *sources) {
    Script *script = sources->script;
    const ScenarioRequest *request = script->request;
    lua_newtable(script->lua);
    lua_pushstring(script->lua, request->machine); /* nil if there is none */
    lua_setfield(script->lua, -2, "machine");
    sources->machine_option = layer_read(script, "--machine:", NULL, TOP_ADJUST);

    lua_newtable(script->lua);
    for (size_t i = 0; i < request->assignment_count; i++)
        assignment_apply(script, "--set", request->assignments[i]);
    sources->assignments = layer_read(script, "--set:", NULL, TOP_ADJUST);

    lua_newtable(script->lua);
    if (request->seed)
        assignment_apply(script, "--seed", SCRATCH_FORMAT(script, "run.seed=%s", request->seed));
    sources->seed_option = layer_read(script, "--seed:", NULL, TOP_ADJUST);

    CpuList *cpus = request->cpus ? SCRATCH_NEW(script, CpuList, 1) : NULL;
    if (cpus && !cpu_list_parse(cpus, request->cpus, script->error))
        script_raise_at(script, "--cpus");
    sources->cpus_option = cpus;
}

static Variant *variant_named(Sources *sources, const char *name) {
    for (size_t i = 0; i < sources->variant_count; i++)
        if (strcmp(sources->variants[i].name, name) == 0)
            return &sources->variants[i];
    Variant *variant = &sources->variants[sources->variant_count++];
    variant->name = KEPT_FORMAT(sources->script, "%s", name);
    return variant;
}

static void read_variants(Sources *sources, const Setting *table, size_t origin) {
    Script *script = sources->script;
    if (!table->place)
        return;
    setting_push(script, table);
    Keys keys = value_keys(script, -1, table->place);
    if (sources->variant_count + keys.count > 1 + MAX_VARIANTS)
        script_fail(script, table->place, "there are more than the limit of %d", MAX_VARIANTS);
    for (const Key *key = keys.items; key < keys.items + keys.count; key++) {
        const char *place = key_place(script, table->place, *key);
        if (!key->text)
            script_fail(script, place, "name the variant, as in sharded = { locks = ... }");
        if (strcmp(key->text, "base") == 0)
            script_fail(script, place, "\"base\" is the scenario itself; choose another name");
        key_push_value(script, -1, *key);
        variant_named(sources, key->text)->layers[origin] =
            layer_read(script, place, table->file, TOP_NAME);
    }
    lua_pop(script->lua, 1);
}

/* `adjust` is called once for each CPU count, so all variants get the same answer. */
static const Layer *adjustment_for(Sources *sources, uint32_t cpus) {
    Script *script = sources->script;
    const Setting *adjust = &sources->scenario->top[TOP_ADJUST];
    if (!sources->adjustments[cpus]) {
        setting_push(script, adjust);
        if (!lua_isfunction(script->lua, -1))
            script_fail(script, adjust->place, "expected function(cpus) ... end, not %s",
                        value_describe(script, -1));
        lua_pushinteger(script->lua, cpus);
        sandbox_call(script, adjust->file, 1);
        if (lua_isnil(script->lua, -1)) {
            lua_pop(script->lua, 1);
            lua_newtable(script->lua);
        }
        sources->adjustments[cpus] = layer_read(
            script, SCRATCH_FORMAT(script, "%s(%u)", adjust->place, cpus), adjust->file, TOP_CPUS);
    }
    return sources->adjustments[cpus];
}

static Layers layers_for(const Sources *sources, const Variant *variant, const Layer *adjustment) {
    const Layer *all[] = {sources->scenario,       adjustment,           variant->layers[0],
                          sources->machine_option, sources->assignments, variant->layers[1],
                          sources->seed_option};
    _Static_assert(COUNT_OF(all) <= MOST_LAYERS, "every source fits");
    Layers layers = {0};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i])
            layers.items[layers.count++] = all[i];
    return layers;
}

static const CpuList *cpus_for(const Sources *sources, const Layers *layers) {
    if (sources->cpus_option)
        return sources->cpus_option;
    for (size_t i = layers->count; i-- > 0;)
        if (layers->items[i]->cpus)
            return layers->items[i]->cpus;
    CpuList *usual = SCRATCH_NEW(sources->script, CpuList, 1);
    cpu_list_fill_usual(usual, sources->script->request->sweep_at_least_to);
    return usual;
}

static void add_variant(Sources *sources, const Variant *variant) {
    Layers layers = layers_for(sources, variant, NULL);
    const CpuList *counts = cpus_for(sources, &layers);
    const Model *model = NULL;
    for (uint32_t cpus = 1; cpus <= MAX_CPUS; cpus++) {
        if (!counts->has[cpus])
            continue;
        if (sources->adjustments)
            layers = layers_for(sources, variant, adjustment_for(sources, cpus));
        if (sources->adjustments || !model)
            model = model_build(sources->script, &layers);
        experiment_add(sources->script, &layers, model, variant->name, cpus);
    }
}

static void check_rules_matched(const Sources *sources) {
    for (size_t i = 0; i < sources->variant_count; i++) {
        Layers layers = layers_for(sources, &sources->variants[i], NULL);
        for (size_t k = 0; k < layers.count; k++)
            link_check_rules_matched(sources->script, layers.items[k]);
    }
    for (size_t cpus = 0; sources->adjustments && cpus <= MAX_CPUS; cpus++)
        if (sources->adjustments[cpus])
            link_check_rules_matched(sources->script, sources->adjustments[cpus]);
}

/* The default is the file's name without its extensions. */
static const char *scenario_name(const Sources *sources) {
    const char *given = sources->assignments->top[TOP_NAME].text;
    given = given ? given : sources->scenario->top[TOP_NAME].text;
    if (given)
        return given;
    const char *file = file_name_of(sources->script->scenario->file);
    char *stem = KEPT_FORMAT(sources->script, "%.*s", (int)strcspn(file, "."), file);
    return name_problem(stem, strlen(stem)) ? "workload" : stem;
}

static void load(Script *script) {
    Sources sources = {.script = script};
    read_command_line(&sources);
    sources.scenario =
        script->request->path ? read_scenario_file(script) : make_scenario_for_traces(script);
    script->scenario->name = scenario_name(&sources);
    if (sources.scenario->top[TOP_ADJUST].place)
        sources.adjustments = SCRATCH_NEW(script, const Layer *, MAX_CPUS + 1);
    sources.variants = SCRATCH_NEW(script, Variant, 1 + MAX_VARIANTS);
    variant_named(&sources, "base");
    read_variants(&sources, &sources.scenario->top[TOP_VARIANTS], 0);
    read_variants(&sources, &sources.assignments->top[TOP_VARIANTS], 1);
    for (size_t i = 0; i < sources.variant_count; i++)
        add_variant(&sources, &sources.variants[i]);
    if (!script->request->has_stand_in)
        check_rules_matched(&sources);
}

bool scenario_load(const ScenarioRequest *request, Scenario *scenario, Error *error) {
    *scenario = (Scenario){.file = request->path ? request->path : request->traces[0]};
    Script script = {.request = request, .scenario = scenario, .error = error};
    if (sandbox_run(&script, load))
        return true;
    scenario_free(scenario);
    return false;
}
