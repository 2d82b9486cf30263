#include "script/lua/assignment.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "script/lua/sandbox.h"
#include "script/lua/values.h"

static const char *push_quoted_key(lua_State *lua, const char *cursor) {
    char quote = *cursor++;
    luaL_Buffer key;
    luaL_buffinit(lua, &key);
    for (; *cursor && *cursor != quote; cursor++) {
        cursor += cursor[0] == '\\' && cursor[1];
        luaL_addchar(&key, *cursor);
    }
    luaL_pushresult(&key);
    return *cursor && cursor[1] == ']' ? cursor + 2 : NULL;
}

/* A shell may have eaten the quotes, so brackets also take a bare name. */
static const char *push_bracketed_key(lua_State *lua, const char *cursor) {
    if (*cursor == '"' || *cursor == '\'')
        return push_quoted_key(lua, cursor);
    size_t length = strcspn(cursor, "]");
    if (length == strspn(cursor, "0123456789"))
        lua_pushinteger(lua, strtoll(cursor, NULL, 10));
    else
        lua_pushlstring(lua, cursor, length);
    return length > 0 && cursor[length] ? cursor + length + 1 : NULL;
}

static bool key_is(lua_State *lua, int index, const char *name) {
    return lua_type(lua, index) == LUA_TSTRING && strcmp(lua_tostring(lua, index), name) == 0;
}

/* A lock's name may hold dots: it runs up to the last one. */
static const char *push_lock_name(lua_State *lua, const char *cursor) {
    const char *end = cursor + strcspn(cursor, "=");
    const char *dot = memrchr(cursor, '.', (size_t)(end - cursor));
    end = dot ? dot : end;
    lua_pushlstring(lua, cursor, (size_t)(end - cursor));
    return end > cursor ? end : NULL;
}

/* Pushes one part of a key. Returns what follows it, or NULL if it is malformed. */
static const char *push_key(lua_State *lua, const char *cursor) {
    if (*cursor == '[')
        return push_bracketed_key(lua, cursor + 1);
    cursor += *cursor == '.';
    size_t length = strcspn(cursor, ".[=");
    lua_pushlstring(lua, cursor, length);
    return length > 0 ? cursor + length : NULL;
}

/* Tables, quoted strings and calls such as exp(100). */
static bool looks_like_lua(const char *text) {
    const char *end = text;
    while (islower((unsigned char)*end) || *end == '_')
        end++;
    return *end == '{' || (end > text ? *end == '(' : *end == '"' || *end == '\'');
}

static void push_value(Script *script, const char *option, const char *text) {
    double number;
    const char *number_end = parse_number(text, &number);
    if (number_end && !*number_end && !key_is(script->lua, -1, "name")) {
        lua_pushnumber(script->lua, number);
    } else if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0) {
        lua_pushboolean(script->lua, strcasecmp(text, "true") == 0);
    } else if (looks_like_lua(text)) {
        const char *code = SCRATCH_FORMAT(script, "return %s", text);
        sandbox_run_text(script, option, code, strlen(code));
    } else {
        lua_pushstring(script->lua, text);
    }
}

/* Replaces the table and key on top of the stack with the table under that key. */
static void descend(lua_State *lua) {
    lua_pushvalue(lua, -1);
    if (lua_rawget(lua, -3) != LUA_TTABLE) {
        lua_newtable(lua);
        lua_insert(lua, -2);
        if (key_is(lua, -3, "machine")) /* machine=NAME may have come first */
            lua_setfield(lua, -2, "preset");
        else
            lua_pop(lua, 1);
        lua_pushvalue(lua, -2);
        lua_pushvalue(lua, -2);
        lua_rawset(lua, -5);
    }
    lua_replace(lua, -3);
    lua_pop(lua, 1);
}

void assignment_apply(Script *script, const char *option, const char *assignment) {
    lua_State *lua = script->lua;
    lua_pushvalue(lua, -1);
    const char *cursor = push_key(lua, assignment);
    while (cursor && (*cursor == '.' || *cursor == '[')) {
        bool names_lock = key_is(lua, -1, "locks") && *cursor == '.';
        descend(lua);
        cursor = names_lock ? push_lock_name(lua, cursor + 1) : push_key(lua, cursor);
    }
    if (!cursor || *cursor != '=' || !cursor[1])
        script_fail(script, option,
                    "\"%s\" is not KEY=VALUE, as in locks.runq.kind=suspend or "
                    "locks[\"db.c:120\"].shards=8",
                    assignment);
    push_value(script, option, cursor + 1);
    lua_rawset(lua, -3);
    lua_pop(lua, 1);
}
