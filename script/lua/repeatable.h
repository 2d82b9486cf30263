/* Replaces the parts of Lua whose answers change from run to run, because they go by addresses or
 * by the clock: the order of `next` and `pairs`, ties in `table.sort`, and the text of an object.
 */
#pragma once

#include <stddef.h>

#include "script/lua/values.h"

/* The sandbox's allocator puts this before each block, so that objects can be put in order. */
typedef union {
    uint64_t birth; /* how many objects were made before it */
    max_align_t alignment;
} BlockHeader;

void repeatable_open(lua_State *lua);

/* As luaL_tolstring, but with no address in it. */
const char *repeatable_push_text(lua_State *lua, int index);
