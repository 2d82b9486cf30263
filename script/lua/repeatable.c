#include "script/lua/repeatable.h"

#include <lualib.h>
#include <string.h>

#include "script/lua/vocabulary.h"

#define SORTED_KEYS "sorted keys"

static bool is_object(lua_State *lua, int index) {
    int type = lua_type(lua, index);
    return type == LUA_TTABLE || type == LUA_TFUNCTION || type == LUA_TUSERDATA;
}

/* Lua's own functions are addresses in its code, and were never allocated. */
static bool is_built_in(lua_State *lua, int index) {
    return (uintptr_t)lua_topointer(lua, index) == (uintptr_t)lua_tocfunction(lua, index);
}

/* Built-in functions come after all other objects, in the order in which they lie in the code. */
static uint64_t birth_of(lua_State *lua, int index) {
    if (op_node_at(lua, index))
        return op_node_at(lua, index)->birth;
    if (distribution_node_at(lua, index))
        return distribution_node_at(lua, index)->birth;
    const BlockHeader *block = lua_topointer(lua, index);
    return is_built_in(lua, index) ? UINT64_C(1) << 63 | (uintptr_t)block : block[-1].birth;
}

/* Keys go by the name of their type, then by value, and objects by age. */
static bool is_key_before(lua_State *lua, int a, int b) {
    if (lua_type(lua, a) != lua_type(lua, b))
        return strcmp(luaL_typename(lua, a), luaL_typename(lua, b)) < 0;
    if (is_object(lua, a))
        return birth_of(lua, a) < birth_of(lua, b);
    if (lua_isboolean(lua, a))
        return lua_toboolean(lua, a) < lua_toboolean(lua, b);
    return lua_compare(lua, a, b, LUA_OPLT);
}

typedef bool Order(lua_State *lua, int a, int b);

/* By the function that table.sort was given, if any. */
static bool is_item_before(lua_State *lua, int a, int b) {
    if (lua_isnil(lua, 2))
        return lua_compare(lua, a, b, LUA_OPLT);
    lua_pushvalue(lua, 2);
    lua_pushvalue(lua, a);
    lua_pushvalue(lua, b);
    lua_call(lua, 2, 1);
    bool is_before = lua_toboolean(lua, -1);
    lua_pop(lua, 1);
    return is_before;
}

/* Sorts items `first` to `last`, and keeps ties in order. The top of the stack is a spare table. */
static void merge_sort(lua_State *lua, int list, lua_Integer first, lua_Integer last,
                       Order *order) {
    if (first >= last)
        return;
    int spare = lua_gettop(lua);
    lua_Integer middle = first + (last - first) / 2;
    merge_sort(lua, list, first, middle, order);
    merge_sort(lua, list, middle + 1, last, order);
    for (lua_Integer i = first; i <= middle; i++) {
        lua_rawgeti(lua, list, i);
        lua_rawseti(lua, spare, i - first + 1);
    }
    for (lua_Integer left = first, right = middle + 1, to = first; left <= middle; to++) {
        lua_rawgeti(lua, spare, left - first + 1);
        lua_rawgeti(lua, list, right);
        bool takes_right = right <= last && order(lua, spare + 2, spare + 1);
        lua_remove(lua, takes_right ? -2 : -1);
        lua_rawseti(lua, list, to);
        ++*(takes_right ? &right : &left);
    }
}

static void sort_list(lua_State *lua, int list, Order *order) {
    lua_newtable(lua);
    merge_sort(lua, list, 1, (lua_Integer)lua_rawlen(lua, list), order);
    lua_pop(lua, 1);
}

static int sort(lua_State *lua) {
    luaL_checktype(lua, 1, LUA_TTABLE);
    if (!lua_isnoneornil(lua, 2))
        luaL_checktype(lua, 2, LUA_TFUNCTION);
    lua_settop(lua, 2);
    sort_list(lua, 1, is_item_before);
    return 0;
}

/* Of the table that is the first argument. */
static void push_sorted_keys(lua_State *lua) {
    lua_newtable(lua);
    int keys = lua_gettop(lua);
    lua_Integer count = 0;
    for (lua_pushnil(lua); lua_next(lua, 1);) {
        lua_copy(lua, -2, -1);
        lua_rawseti(lua, keys, ++count);
    }
    sort_list(lua, keys, is_key_before);
}

/* Returns, as an iterator does, the first of the keys after `*place` that the table still has. */
static int return_entry_after(lua_State *lua, int table, int keys, lua_Integer *place) {
    while (lua_rawgeti(lua, keys, ++*place) != LUA_TNIL) {
        lua_pushvalue(lua, -1);
        if (lua_rawget(lua, table) != LUA_TNIL)
            return 2;
        lua_pop(lua, 2);
    }
    return 1;
}

static int step_through_pairs(lua_State *lua) {
    lua_Integer place = lua_tointeger(lua, lua_upvalueindex(3));
    int results = return_entry_after(lua, lua_upvalueindex(1), lua_upvalueindex(2), &place);
    lua_pushinteger(lua, place);
    lua_replace(lua, lua_upvalueindex(3));
    return results;
}

static int pairs(lua_State *lua) {
    if (!lua_istable(lua, 1))
        return luaL_error(lua, "pairs needs a table, not %s", luaL_typename(lua, 1));
    lua_settop(lua, 1);
    push_sorted_keys(lua);
    lua_pushinteger(lua, 0);
    lua_pushcclosure(lua, step_through_pairs, 3);
    return 1;
}

/* The second argument is nil, and becomes the least key. */
static int return_first_entry(lua_State *lua) {
    for (lua_pushnil(lua); lua_next(lua, 1); lua_pop(lua, 1))
        if (lua_isnil(lua, 2) || is_key_before(lua, lua_gettop(lua) - 1, 2))
            lua_copy(lua, -2, 2);
    lua_settop(lua, 2);
    if (lua_isnil(lua, 2))
        return 1;
    lua_pushvalue(lua, 2);
    lua_rawget(lua, 1);
    return 2;
}

static lua_Integer count_keys_up_to(lua_State *lua, int keys, int key) {
    lua_Integer low = 0;
    for (lua_Integer high = (lua_Integer)lua_rawlen(lua, keys); low < high; lua_pop(lua, 1)) {
        lua_Integer middle = low + (high - low) / 2;
        lua_rawgeti(lua, keys, middle + 1);
        if (is_key_before(lua, key, lua_gettop(lua)))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* A table's keys are sorted once for each traversal, and kept until the next one starts. */
static int next(lua_State *lua) {
    enum { TABLE = 1, KEY, CACHE, KEYS };
    luaL_checktype(lua, TABLE, LUA_TTABLE);
    lua_settop(lua, KEY);
    lua_getfield(lua, LUA_REGISTRYINDEX, SORTED_KEYS);
    lua_pushvalue(lua, TABLE);
    if (lua_isnil(lua, KEY)) {
        lua_pushnil(lua);
        lua_rawset(lua, CACHE);
        return return_first_entry(lua);
    }
    if (lua_rawget(lua, CACHE) == LUA_TNIL) {
        lua_pop(lua, 1);
        push_sorted_keys(lua);
        lua_pushvalue(lua, TABLE);
        lua_pushvalue(lua, KEYS);
        lua_rawset(lua, CACHE);
    }
    return return_entry_after(lua, TABLE, KEYS, &(lua_Integer){count_keys_up_to(lua, KEYS, KEY)});
}

const char *repeatable_push_text(lua_State *lua, int index) {
    if (!is_object(lua, index))
        return luaL_tolstring(lua, index, NULL);
    if (is_built_in(lua, index))
        return lua_pushliteral(lua, "function: built in");
    return lua_pushfstring(lua, "%s: %I", luaL_typename(lua, index),
                           (lua_Integer)birth_of(lua, index));
}

static int tostring(lua_State *lua) {
    luaL_checkany(lua, 1);
    repeatable_push_text(lua, 1);
    return 1;
}

/* Calls Lua's own string.format, which is its upvalue. */
static int format(lua_State *lua) {
    for (const char *mark = luaL_checkstring(lua, 1); (mark = strchr(mark, '%')) && mark[1];) {
        mark += 1 + strspn(mark + 1, "-0123456789");
        if (*mark == 'p')
            return luaL_error(lua, "%%p is not available, since addresses change from run to run");
        mark += *mark != '\0';
    }
    for (int i = 2; i <= lua_gettop(lua); i++) {
        if (is_object(lua, i)) {
            repeatable_push_text(lua, i);
            lua_replace(lua, i);
        }
    }
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

void repeatable_open(lua_State *lua) {
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, SORTED_KEYS); /* it is its own metatable, to be weak */
    lua_pushliteral(lua, "k");
    lua_setfield(lua, -2, "__mode");
    lua_pushvalue(lua, -1);
    lua_setmetatable(lua, -2);

    lua_register(lua, "next", next);
    lua_register(lua, "pairs", pairs);
    lua_register(lua, "tostring", tostring);
    lua_getglobal(lua, LUA_TABLIBNAME);
    lua_pushcfunction(lua, sort);
    lua_setfield(lua, -2, "sort");
    lua_getglobal(lua, LUA_STRLIBNAME);
    lua_getfield(lua, -1, "format");
    lua_pushcclosure(lua, format, 1);
    lua_setfield(lua, -2, "format");
    lua_pop(lua, 3);
}
