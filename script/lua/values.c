#include "script/lua/values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/limits.h"
#include "base/text.h"
#include "script/lua/vocabulary.h"

const char *value_describe(Script *script, int index) {
    lua_State *lua = script->lua;
    switch (lua_type(lua, index)) {
    case LUA_TNONE:
    case LUA_TNIL:
        return "nil";
    case LUA_TBOOLEAN:
        return lua_toboolean(lua, index) ? "true" : "false";
    case LUA_TNUMBER:
        return SCRATCH_FORMAT(script, "%.15g", lua_tonumber(lua, index));
    case LUA_TSTRING:
        return SCRATCH_FORMAT(script, "\"%.80s\"", lua_tostring(lua, index));
    case LUA_TUSERDATA:
        return op_node_at(lua, index) ? "an op" : "a distribution";
    default: /* a table or a function */
        return SCRATCH_FORMAT(script, "a %s", luaL_typename(lua, index));
    }
}

static const char *expected(Script *script, int index, const char *what) {
    return SCRATCH_FORMAT(script, "expected %s, not %s", what, value_describe(script, index));
}

const char *value_quantity(Script *script, int index, Quantity *quantity) {
    lua_State *lua = script->lua;
    *quantity = (Quantity){.amount = NAN, .is_in_ns = lua_type(lua, index) == LUA_TSTRING};
    if (lua_type(lua, index) == LUA_TNUMBER)
        quantity->amount = lua_tonumber(lua, index);
    else if (quantity->is_in_ns && !parse_nanoseconds(lua_tostring(lua, index), &quantity->amount))
        quantity->amount = NAN;
    if (!isfinite(quantity->amount))
        return expected(script, index, "a number of steps or a time like \"5us\" (ns, us, ms, s)");
    if (quantity->amount < 0)
        return SCRATCH_FORMAT(script, "the duration %s is negative", value_describe(script, index));
    return NULL;
}

const char *value_bytes(Script *script, int index, bool is_rate, double *bytes) {
    lua_State *lua = script->lua;
    *bytes = lua_tonumber(lua, index);
    bool is_read = lua_type(lua, index) == LUA_TNUMBER ||
                   (lua_type(lua, index) == LUA_TSTRING &&
                    parse_bytes(lua_tostring(lua, index), is_rate ? "/s" : "", bytes));
    if (is_read && *bytes >= 0 && *bytes <= 1e18 && (!is_rate || *bytes == 0 || *bytes >= 1e3))
        return NULL;
    return expected(script, index,
                    is_rate ? "a bandwidth like \"120GB/s\", or 0 for no limit"
                            : "a number of bytes or a size like \"32MB\"");
}

const char *value_name(Script *script, int index, const char **name) {
    if (lua_type(script->lua, index) != LUA_TSTRING)
        return expected(script, index, "a name in quotes");
    size_t length;
    *name = lua_tolstring(script->lua, index, &length);
    return name_problem(*name, length);
}

static bool read_in_range(Script *script, int index, double min, double max, double *number) {
    *number = lua_tonumber(script->lua, index);
    return lua_type(script->lua, index) == LUA_TNUMBER && *number >= min && *number <= max;
}

const char *value_number(Script *script, int index, double min, double max, double *number) {
    if (read_in_range(script, index, min, max, number))
        return NULL;
    return expected(script, index,
                    SCRATCH_FORMAT(script, "a number from %.15g to %.15g", min, max));
}

const char *value_count(Script *script, int index, double min, double max, double *count) {
    if (read_in_range(script, index, min, max, count) && *count == floor(*count))
        return NULL;
    return expected(script, index,
                    SCRATCH_FORMAT(script, "a whole number from %.0f to %.0f", min, max));
}

const char *value_list_length(Script *script, int index, lua_Integer *length) {
    lua_State *lua = script->lua;
    *length = 0;
    if (!lua_istable(lua, index))
        return expected(script, index, "a list in braces");
    index = lua_absindex(lua, index);
    lua_Integer last = 0;
    bool has_other_keys = false;
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1)) {
        lua_Integer position = lua_isinteger(lua, -2) ? lua_tointeger(lua, -2) : 0;
        has_other_keys |= position < 1;
        last = position > last ? position : last;
        ++*length;
    }
    if (has_other_keys)
        return "expected a plain list, but this table has named keys";
    return last == *length ? NULL : "the list has a nil in it; is a name misspelt?";
}

static int compare_keys(const void *left, const void *right) {
    const Key *a = left;
    const Key *b = right;
    if (a->text && b->text)
        return strcmp(a->text, b->text);
    if (a->text || b->text)
        return a->text ? 1 : -1;
    return (a->position > b->position) - (a->position < b->position);
}

static Key read_key(Script *script, int index, const char *place) {
    if (lua_isinteger(script->lua, index))
        return (Key){.position = lua_tointeger(script->lua, index)};
    const char *name = NULL;
    const char *problem = value_name(script, index, &name);
    if (problem)
        script_fail(script, place, "a key is wrong: %s", problem);
    return (Key){.text = SCRATCH_FORMAT(script, "%s", name)};
}

Keys value_keys(Script *script, int index, const char *place) {
    lua_State *lua = script->lua;
    if (!lua_istable(lua, index))
        script_fail(script, place, "%s", expected(script, index, "a table in braces"));
    index = lua_absindex(lua, index);
    size_t count = 0;
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1))
        count++;
    Keys keys = {.items = SCRATCH_NEW(script, Key, count)};
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1))
        keys.items[keys.count++] = read_key(script, -2, place);
    qsort(keys.items, keys.count, sizeof(Key), compare_keys);
    return keys;
}

void key_push_value(Script *script, int table, Key key) {
    luaL_checkstack(script->lua, LUA_MINSTACK, NULL);
    if (key.text)
        lua_getfield(script->lua, table, key.text);
    else
        lua_rawgeti(script->lua, table, key.position);
}

static void read_choice(Script *script, const Field *field, Setting *setting) {
    for (size_t i = 0; field->choices[i]; i++) {
        if (strcasecmp(setting->text, field->choices[i]) == 0) {
            setting->number.amount = (double)i;
            return;
        }
    }
    error_set(script->error, ERROR_INPUT, "\"%s\" is not a choice for %s", setting->text,
              field->key);
    advise_from_list(script->error, setting->text, field->choices);
    script_raise_at(script, setting->place);
}

static const char *read_value(Script *script, const Field *field, Setting *setting) {
    lua_State *lua = script->lua;
    switch (field->type) {
    case FIELD_NUMBER:
        return value_number(script, -1, field->min, field->max, &setting->number.amount);
    case FIELD_COUNT:
        return value_count(script, -1, field->min, field->max, &setting->number.amount);
    case FIELD_DURATION:
        return value_quantity(script, -1, &setting->number);
    case FIELD_BYTES:
    case FIELD_BANDWIDTH:
        return value_bytes(script, -1, field->type == FIELD_BANDWIDTH, &setting->number.amount);
    case FIELD_FLAG:
        setting->number.amount = lua_toboolean(lua, -1);
        return lua_isboolean(lua, -1) ? NULL
                                      : SCRATCH_FORMAT(script, "expected true or false, not %s",
                                                       value_describe(script, -1));
    case FIELD_CHOICE:
    case FIELD_TEXT:
        return value_name(script, -1, &setting->text);
    case FIELD_ANY:
        lua_pushvalue(lua, -1);
        setting->reference = luaL_ref(lua, LUA_REGISTRYINDEX);
        break;
    }
    return NULL;
}

Setting *section_read(Script *script, Section section, const char *place, const char *file) {
    Setting *settings = section_new(script, section);
    Keys keys = value_keys(script, -1, place);
    for (size_t i = 0; i < keys.count; i++) {
        const char *own_place = key_place(script, place, keys.items[i]);
        const Field *field = section_find(script, section, keys.items[i], own_place);
        Setting *setting = &settings[field - section.fields];
        *setting = (Setting){.place = own_place, .file = file};
        key_push_value(script, -1, keys.items[i]);
        const char *problem = read_value(script, field, setting);
        if (problem)
            script_fail(script, own_place, "%s", problem);
        if (field->type == FIELD_CHOICE || field->type == FIELD_TEXT)
            setting->text = KEPT_FORMAT(script, "%s", setting->text);
        if (field->type == FIELD_CHOICE)
            read_choice(script, field, setting);
        lua_pop(script->lua, 1);
    }
    return settings;
}

void setting_push(Script *script, const Setting *setting) {
    luaL_checkstack(script->lua, LUA_MINSTACK, NULL);
    lua_rawgeti(script->lua, LUA_REGISTRYINDEX, setting->reference);
}
