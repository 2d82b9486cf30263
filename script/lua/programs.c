#include "script/programs.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "script/lua/compile.h"
#include "script/lua/values.h"
#include "sim/nesting.h"
#include "traces/trace.h"

/* Programs are found again by a text that says all that went into them. */
static Program *find_cached(Script *script, const char *recipe) {
    luaL_getsubtable(script->lua, LUA_REGISTRYINDEX, "programs");
    lua_getfield(script->lua, -1, recipe);
    Program *program = lua_touserdata(script->lua, -1);
    lua_pop(script->lua, 2);
    return program;
}

static void adopt(Script *script, const char *recipe, Program *program) {
    program->next = script->scenario->programs;
    script->scenario->programs = program;
    luaL_getsubtable(script->lua, LUA_REGISTRYINDEX, "programs");
    lua_pushlightuserdata(script->lua, program);
    lua_setfield(script->lua, -2, recipe);
    lua_pop(script->lua, 1);
}

const Program *program_from_ops(Script *script, const Setting *ops, CompileOptions options) {
    const char *recipe = SCRATCH_FORMAT(script, "ops %d %a %s", ops->reference, options.step_ns,
                                        options.default_site);
    Program *program = find_cached(script, recipe);
    if (program)
        return program;
    program = script_need(script, program_new());
    adopt(script, recipe, program);
    options.place = ops->place;
    setting_push(script, ops);
    compile_ops(script, options, program);
    if (!program_find_nestings(program, script->error))
        script_raise(script);
    return program;
}

static const char *read_path(Script *script, const Setting *trace) {
    if (lua_type(script->lua, -1) != LUA_TSTRING)
        script_fail(script, trace->place, "expected a path in quotes, or a list of them, not %s",
                    value_describe(script, -1));
    const char *path = script_path_beside(script, trace->file, lua_tostring(script->lua, -1));
    if (trace->file && access(path, R_OK) != 0)
        script_fail(script, trace->place, "cannot open %s: %s", path, strerror(errno));
    return path;
}

static const char **read_paths(Script *script, const Setting *trace, size_t *count) {
    lua_State *lua = script->lua;
    setting_push(script, trace);
    bool is_list = lua_istable(lua, -1);
    lua_Integer length = 1;
    const char *problem = is_list ? value_list_length(script, -1, &length) : NULL;
    if (problem || length == 0)
        script_fail(script, trace->place, "%s", problem ? problem : "the list is empty");
    const char **paths = SCRATCH_NEW(script, const char *, (size_t)length);
    for (lua_Integer i = 0; i < length; i++, lua_pop(lua, 1)) {
        if (is_list)
            lua_rawgeti(lua, -1, i + 1);
        else
            lua_pushvalue(lua, -1);
        paths[i] = read_path(script, trace);
    }
    lua_pop(lua, 1);
    *count = (size_t)length;
    return paths;
}

const Program *program_from_trace(Script *script, const Setting *trace, double step_ns) {
    size_t count;
    const char **paths = read_paths(script, trace, &count);
    luaL_Buffer buffer;
    luaL_buffinit(script->lua, &buffer);
    luaL_addstring(&buffer, "trace");
    for (size_t i = 0; i < count; i++) {
        luaL_addchar(&buffer, '\n');
        luaL_addstring(&buffer, paths[i]);
    }
    luaL_pushresult(&buffer);
    const char *recipe = lua_tostring(script->lua, -1);
    const char *timed_recipe = SCRATCH_FORMAT(script, "%a %s", step_ns, recipe);
    Program *program = find_cached(script, recipe);
    if (!program && !(program = find_cached(script, timed_recipe))) {
        program = trace_load(paths, count, step_ns, script->request->salvages, script->error);
        if (!program)
            script_raise(script);
        adopt(script, program->has_units ? timed_recipe : recipe, program);
        for (size_t i = 0; i < count; i++)
            script_note_file(script, paths[i]);
    }
    lua_pop(script->lua, 1);
    return program;
}
