#include "script/machine_file.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "script/keys.h"
#include "script/lua/sandbox.h"
#include "script/presets.h"

static const Preset *find_preset(const char *name) {
    for (const Preset *preset = PRESETS; preset->name; preset++)
        if (strcasecmp(name, preset->name) == 0)
            return preset;
    return NULL;
}

static void require_machine_file(Script *script, const Setting *choice, const char *path) {
    if (access(path, F_OK) == 0)
        return;
    Spelling spelling = {.word = choice->text};
    for (const Preset *preset = PRESETS; preset->name; preset++)
        spelling_offer(&spelling, preset->name);
    error_set(script->error, ERROR_INPUT, "\"%s\" is neither a machine preset nor a file",
              choice->text);
    spelling_advise(&spelling, script->error);
    script_raise_at(script, choice->place);
}

static Setting *run_machine_file(Script *script, const Preset *preset, const char *file) {
    if (preset)
        sandbox_run_text(script, file, preset->source, strlen(preset->source));
    else
        sandbox_run_file(script, file);
    if (!lua_istable(script->lua, -1))
        script_fail(script, file, "return: a machine file must return a table of machine keys");
    Setting *settings =
        section_read(script, MACHINE_KEYS, SCRATCH_FORMAT(script, "%s:", file), file);
    lua_pop(script->lua, 1);
    return settings;
}

const Setting *machine_file_read(Script *script, const Setting *choice) {
    lua_State *lua = script->lua;
    const Preset *preset = find_preset(choice->text);
    const char *file =
        preset ? preset->name : script_path_beside(script, choice->file, choice->text);
    if (!preset)
        require_machine_file(script, choice, file);
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, "machine files");
    lua_getfield(lua, -1, file);
    Setting *settings = lua_touserdata(lua, -1);
    if (!settings) {
        settings = run_machine_file(script, preset, file);
        lua_pushlightuserdata(lua, settings);
        lua_setfield(lua, -3, file);
    }
    lua_pop(lua, 2);
    return settings;
}
