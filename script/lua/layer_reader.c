#include "script/lua/layer_reader.h"

#include <string.h>

#include "locks/kinds.h"
#include "script/lua/vocabulary.h"

static Setting *read_section(Script *script, Section section, const Setting *table) {
    if (!table->place)
        return NULL;
    setting_push(script, table);
    Setting *settings = section_read(script, section, table->place, table->file);
    lua_pop(script->lua, 1);
    return settings;
}

/* A name alone stands for that machine and nothing else. */
static void read_machine(Script *script, Layer *layer, const Setting *machine) {
    setting_push(script, machine);
    layer->replaces_machine = lua_type(script->lua, -1) == LUA_TSTRING;
    if (layer->replaces_machine) {
        layer->machine = section_new(script, MACHINE_KEYS);
        layer->machine[MACHINE_PRESET] = *machine;
        layer->machine[MACHINE_PRESET].text =
            KEPT_FORMAT(script, "%s", lua_tostring(script->lua, -1));
    } else {
        layer->machine = section_read(script, MACHINE_KEYS, machine->place, machine->file);
    }
    lua_pop(script->lua, 1);
}

static void add_cpus(Script *script, CpuList *list, const char *place) {
    if (lua_type(script->lua, -1) == LUA_TSTRING) {
        if (!cpu_list_parse(list, lua_tostring(script->lua, -1), script->error))
            script_raise_at(script, place);
        return;
    }
    double count;
    const char *problem = value_count(script, -1, 1, MAX_CPUS, &count);
    if (problem)
        script_fail(script, place, "%s", problem);
    list->has[(size_t)count] = true;
}

static const CpuList *read_cpus(Script *script, const Setting *cpus) {
    lua_State *lua = script->lua;
    CpuList *list = SCRATCH_NEW(script, CpuList, 1);
    setting_push(script, cpus);
    if (lua_istable(lua, -1)) {
        lua_Integer length;
        const char *problem = value_list_length(script, -1, &length);
        if (problem || length == 0)
            script_fail(script, cpus->place, "%s", problem ? problem : "the list is empty");
        for (lua_Integer i = 1; i <= length; i++, lua_pop(lua, 1)) {
            lua_rawgeti(lua, -1, i);
            add_cpus(script, list, cpus->place);
        }
    } else {
        add_cpus(script, list, cpus->place);
    }
    lua_pop(lua, 1);
    return list;
}

static LockRule read_lock_rule(Script *script, const Setting *locks, Key key) {
    LockRule rule = {.name = key.text, .place = key_place(script, locks->place, key)};
    if (!key.text)
        script_fail(script, rule.place, "name the lock, as in runq = { kind = \"spin\" }");
    rule.is_pattern = strchr(key.text, '*') != NULL;
    key_push_value(script, -1, key);
    rule.options = section_read(script, LOCK_KEYS, rule.place, locks->file);
    lua_pop(script->lua, 1);
    const Setting *kind = &rule.options[LOCK_KIND];
    if (kind->place && !lock_kind_find(kind->text, script->error))
        script_raise_at(script, kind->place);
    return rule;
}

static void read_lock_rules(Script *script, Layer *layer, const Setting *locks) {
    setting_push(script, locks);
    Keys keys = value_keys(script, -1, locks->place);
    layer->rules = SCRATCH_NEW(script, LockRule, keys.count);
    layer->rule_count = keys.count;
    for (size_t i = 0; i < keys.count; i++) {
        layer->rules[i] = read_lock_rule(script, locks, keys.items[i]);
        layer->pattern_count += layer->rules[i].is_pattern;
    }
    layer_sort_rules(layer);
    lua_pop(script->lua, 1);
}

static void refuse_both(Script *script, const GroupLayer *group, size_t first, size_t second) {
    if (group->settings[first].place && group->settings[second].place)
        script_fail(script, group->place, "give either %s or %s, not both",
                    GROUP_KEYS.fields[first].key, GROUP_KEYS.fields[second].key);
}

static GroupLayer read_group(Script *script, const char *place, const char *file, size_t position) {
    if (op_node_at(script->lua, -1))
        script_fail(script, place, "ops go inside the transaction: transaction = { ... }");
    GroupLayer group = {place, position, section_read(script, GROUP_KEYS, place, file)};
    refuse_both(script, &group, GROUP_TRANSACTION, GROUP_TRACE);
    refuse_both(script, &group, GROUP_THREADS, GROUP_THREADS_PER_CPU);
    return group;
}

static void read_groups(Script *script, Layer *layer, const Setting *workload) {
    setting_push(script, workload);
    Keys keys = value_keys(script, -1, workload->place);
    bool is_list = keys.count > 0 && !keys.items[0].text;
    layer->group_count = is_list ? keys.count : 1;
    layer->groups = SCRATCH_NEW(script, GroupLayer, layer->group_count);
    if (!is_list)
        layer->groups[0] = read_group(script, workload->place, workload->file, 0);
    for (size_t i = 0; is_list && i < keys.count; i++, lua_pop(script->lua, 1)) {
        Key key = keys.items[i];
        const char *place = key_place(script, workload->place, key);
        if (key.text || key.position < 1)
            script_fail(script, place, "this workload is a list of groups; put the key in a group");
        key_push_value(script, -1, key);
        layer->groups[i] = read_group(script, place, workload->file, (size_t)key.position);
    }
    lua_pop(script->lua, 1);
}

Layer *layer_read(Script *script, const char *place, const char *file, size_t key_limit) {
    Layer *layer = SCRATCH_NEW(script, Layer, 1);
    Setting *top = layer->top = section_read(script, TOP_KEYS, place, file);
    lua_pop(script->lua, 1);
    for (size_t key = key_limit; key < TOP_KEYS.count; key++)
        if (top[key].place)
            script_fail(script, top[key].place, "only the scenario itself can set this key");
    if (top[TOP_MACHINE].place)
        read_machine(script, layer, &top[TOP_MACHINE]);
    if (top[TOP_CPUS].place)
        layer->cpus = read_cpus(script, &top[TOP_CPUS]);
    if (top[TOP_LOCKS].place)
        read_lock_rules(script, layer, &top[TOP_LOCKS]);
    if (top[TOP_WORKLOAD].place)
        read_groups(script, layer, &top[TOP_WORKLOAD]);
    layer->scheduler = read_section(script, SCHEDULER_KEYS, &top[TOP_SCHEDULER]);
    layer->run = read_section(script, RUN_KEYS, &top[TOP_RUN]);
    return layer;
}
