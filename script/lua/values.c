#include "script/lua/values.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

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
    default:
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

static bool is_identifier(const char *text) {
    for (const char *letter = text; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && *letter != '_')
            return false;
    return !isdigit((unsigned char)*text);
}

const char *key_place(Script *script, const char *parent, Key key) {
    bool is_top = parent[strlen(parent) - 1] == ':';
    if (!key.text)
        return SCRATCH_FORMAT(script, "%s%s[%lld]", parent, is_top ? " " : "", key.position);
    if (is_identifier(key.text))
        return SCRATCH_FORMAT(script, "%s%s%s", parent, is_top ? " " : ".", key.text);
    return SCRATCH_FORMAT(script, "%s%s[\"%s\"]", parent, is_top ? " " : "", key.text);
}

double quantity_ticks(Quantity quantity, double step_ns) {
    return (quantity.is_in_ns ? quantity.amount / step_ns : quantity.amount) * TICKS_PER_STEP;
}

const char *duration_problem(Script *script, double ticks) {
    if (ticks <= MAX_DURATION_STEPS * TICKS_PER_STEP)
        return NULL;
    return SCRATCH_FORMAT(script, "%g steps is longer than the limit of %g", ticks / TICKS_PER_STEP,
                          MAX_DURATION_STEPS);
}
