#include "script/pins.h"

#include "base/limits.h"
#include "script/lua/values.h"

static uint32_t read_pin(Script *script, const Setting *pin) {
    double cpu;
    if (value_count(script, -1, 0, MAX_THREADS, &cpu))
        script_fail(script, pin->place, "expected true, false, a CPU's number or a list, not %s",
                    value_describe(script, -1));
    return (uint32_t)cpu;
}

void pins_read(Script *script, const Setting *pin, Group *group) {
    lua_State *lua = script->lua;
    setting_push(script, pin);
    lua_Integer length = 0;
    bool is_list = lua_istable(lua, -1) && !value_list_length(script, -1, &length) && length > 0;
    group->is_spread = lua_isboolean(lua, -1) && lua_toboolean(lua, -1);
    group->pin_count = is_list ? (uint32_t)length : !lua_isboolean(lua, -1);
    uint32_t *pins = KEPT_NEW(script, uint32_t, group->pin_count);
    for (uint32_t i = 0; i < group->pin_count; i++, lua_pop(lua, 1)) {
        if (is_list)
            lua_rawgeti(lua, -1, i + 1);
        else
            lua_pushvalue(lua, -1);
        pins[i] = read_pin(script, pin);
    }
    group->pins = pins;
    lua_pop(lua, 1);
}
