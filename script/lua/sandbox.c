#include "script/lua/sandbox.h"

#include <errno.h>
#include <lualib.h>
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "base/text.h"
#include "script/lua/repeatable.h"
#include "script/lua/vocabulary.h"

/* Lua shortens long file names in its messages, so code runs under this name, which is then
 * replaced by the real one. */
#define CHUNK "scenario"

enum { INSTRUCTIONS_PER_CHECK = 10000, MOST_FILE_BYTES = 64 << 20 };

/* Metatables are left out because finalizers and error handlers run with hooks off. Lua's own
 * random seed changes from run to run. */
static const char PRELUDE[] =
    "local seed = math.randomseed\n"
    "function math.randomseed(x, y) seed(x or 1, y or 0) end\n"
    "math.randomseed()\n"
    "local allowed = ' _G _VERSION assert error ipairs math next pairs pcall select string table "
    "'\n"
    "  .. 'tonumber tostring type utf8 '\n"
    "for name in pairs(_G) do\n"
    "  if not allowed:find(' ' .. name .. ' ', 1, true) then _G[name] = nil end\n"
    "end\n";

void script_raise(Script *script) {
    lua_pushboolean(script->lua, false);
    lua_error(script->lua);
    abort(); /* lua_error does not return, but is not declared so */
}

static void *allocate(void *owner, void *block, size_t old_size, size_t size) {
    Script *script = owner;
    size_t others = script->lua_bytes - (block ? old_size : 0);
    if (size > ((size_t)MAX_LUA_MEBIBYTES << 20) - others)
        return NULL;
    BlockHeader *header = block ? (BlockHeader *)block - 1 : NULL;
    if (size == 0) {
        free(header);
        script->lua_bytes = others;
        return NULL;
    }
    header = realloc(header, sizeof *header + size);
    if (!header)
        return NULL;
    if (!block && (old_size == LUA_TTABLE || old_size == LUA_TFUNCTION)) /* Lua's way to say so */
        header->birth = ++script->objects_made;
    script->lua_bytes = others + size;
    return header + 1;
}

static void count_instructions(lua_State *lua, lua_Debug *event) {
    (void)event;
    Script *script = script_of(lua);
    script->instructions += INSTRUCTIONS_PER_CHECK;
    if (script->instructions < MAX_LUA_INSTRUCTIONS)
        return;
    lua_sethook(lua, count_instructions, LUA_MASKCOUNT, 1); /* so that pcall cannot carry on */
    lua_pushfstring(lua,
                    "the time limit of %d million Lua instructions is used up; is there an "
                    "endless loop?",
                    MAX_LUA_INSTRUCTIONS / 1000000);
    lua_error(lua);
}

static int print(lua_State *lua) {
    FILE *out = script_of(lua)->request->print_to;
    int count = lua_gettop(lua);
    for (int i = 1; out && i <= count; i++) {
        fprintf(out, "%s%s", repeatable_push_text(lua, i), i < count ? "\t" : "");
        lua_pop(lua, 1);
    }
    if (out)
        fputc('\n', out);
    return 0;
}

static void open_libraries(lua_State *lua) {
    static const luaL_Reg libraries[] = {{LUA_GNAME, luaopen_base},
                                         {LUA_TABLIBNAME, luaopen_table},
                                         {LUA_STRLIBNAME, luaopen_string},
                                         {LUA_MATHLIBNAME, luaopen_math},
                                         {LUA_UTF8LIBNAME, luaopen_utf8}};
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        luaL_requiref(lua, libraries[i].name, libraries[i].func, true);
    lua_settop(lua, 0);
    repeatable_open(lua);
    if (luaL_loadbuffer(lua, PRELUDE, strlen(PRELUDE), "=sandbox") != LUA_OK)
        lua_error(lua);
    lua_call(lua, 0, 0);
    lua_register(lua, "print", print);
    vocabulary_open(lua);
    lua_sethook(lua, count_instructions, LUA_MASKCOUNT, INSTRUCTIONS_PER_CHECK);
}

static int run_body(lua_State *lua) {
    void (**body)(Script *) = lua_touserdata(lua, 1);
    open_libraries(lua);
    (*body)(script_of(lua));
    return 0;
}

static void describe_memory_limit(Script *script, const char *file) {
    error_set(script->error, ERROR_INPUT, "%s: memory: Lua needs more than its limit of %d MiB",
              file, MAX_LUA_MEBIBYTES);
}

bool sandbox_run(Script *script, void (*body)(Script *script)) {
    script->error->kind = ERROR_NONE;
    lua_State *lua = script->lua = lua_newstate(allocate, script);
    if (!lua)
        return FAIL_NO_MEMORY(script->error);
    *(Script **)lua_getextraspace(lua) = script;
    lua_pushcfunction(lua, run_body);
    lua_pushlightuserdata(lua, &body);
    int status = lua_pcall(lua, 1, 0, 0);
    if (status == LUA_ERRMEM)
        describe_memory_limit(script, script->scenario->file);
    else if (status != LUA_OK && script->error->kind == ERROR_NONE)
        error_set(script->error, ERROR_INPUT, "%s: %s", script->scenario->file,
                  lua_isstring(lua, -1) ? lua_tostring(lua, -1) : "Lua failed");
    lua_close(lua);
    arena_free(&script->scratch);
    names_free(&script->locks);
    names_free(&script->members);
    names_free(&script->sites);
    names_free(&script->signals);
    return status == LUA_OK;
}

int sandbox_current_line(lua_State *lua) {
    lua_Debug frame;
    for (int level = 0; lua_getstack(lua, level, &frame); level++)
        if (lua_getinfo(lua, "Sl", &frame) && strcmp(frame.source, "=" CHUNK) == 0)
            return frame.currentline;
    return 0;
}

static bool has_place(const char *message) {
    return strncmp(message, CHUNK ":", strlen(CHUNK ":")) == 0;
}

static int add_place(lua_State *lua) {
    const char *message = lua_isstring(lua, 1) ? lua_tostring(lua, 1) : "error() was called";
    if (has_place(message))
        lua_pushstring(lua, message);
    else
        lua_pushfstring(lua, CHUNK ":%d: %s", sandbox_current_line(lua), message);
    return 1;
}

/* Lua calls a mistyped op, like a function that the sandbox leaves out, "a nil value". */
static void explain_missing_global(Error *error) {
    const char *mention = strstr(error->message, "a nil value (global '");
    char name[64];
    if (!mention || sscanf(mention, "a nil value (global '%63[^']", name) != 1)
        return;
    Spelling spelling = {.word = name};
    vocabulary_offer(&spelling);
    if (spelling.best)
        spelling_advise(&spelling, error);
    else
        error_append(error, "; it is not defined, or not available in the sandbox");
}

static void check_status(Script *script, const char *file, int status) {
    if (status == LUA_OK)
        return;
    const char *message = lua_tostring(script->lua, -1);
    if (status == LUA_ERRMEM)
        describe_memory_limit(script, file);
    else if (has_place(message))
        error_set(script->error, ERROR_INPUT, "%s%s", file, message + strlen(CHUNK));
    else
        error_set(script->error, ERROR_INPUT, "%s:1: %s", file, message);
    explain_missing_global(script->error);
    script_raise(script);
}

void sandbox_call(Script *script, const char *file, int argument_count) {
    lua_State *lua = script->lua;
    int handler = lua_gettop(lua) - argument_count;
    lua_pushcfunction(lua, add_place);
    lua_insert(lua, handler);
    script->running_file = file;
    if (script->request->watch)
        script->request->watch(file);
    int status = lua_pcall(lua, argument_count, 1, handler);
    if (script->request->watch)
        script->request->watch(NULL);
    lua_remove(lua, handler);
    check_status(script, file, status);
}

void sandbox_run_text(Script *script, const char *file, const char *text, size_t length) {
    check_status(script, file, luaL_loadbufferx(script->lua, text, length, "=" CHUNK, "t"));
    sandbox_call(script, file, 0);
}

/* Copies up to the limit, and returns 0 or the reason why it could not. */
static int copy_stream(FILE *from, FILE *to) {
    char block[4096];
    for (size_t got, total = 0; total < MOST_FILE_BYTES; total += got) {
        got = fread(block, 1, sizeof block, from);
        if (got == 0)
            return ferror(from) ? errno : 0;
        if (fwrite(block, 1, got, to) < got)
            return ENOMEM;
    }
    return EFBIG;
}

static const char *read_file(Script *script, const char *file, size_t *length) {
    FILE *stream = fopen(file, "rbe");
    if (!stream && errno == ENOMEM)
        script_need(script, NULL);
    if (!stream)
        script_fail(script, file, "cannot open it: %s", strerror(errno));
    char *bytes = NULL;
    FILE *memory = open_memstream(&bytes, length);
    int problem = memory ? copy_stream(stream, memory) : ENOMEM;
    fclose(stream);
    if (memory && (fclose(memory) != 0 || !bytes)) /* glibc shows its last failure only so */
        problem = ENOMEM;
    char *text = problem ? NULL : arena_text(&script->scratch, bytes, *length);
    free(bytes);
    if (problem == EFBIG)
        script_fail(script, file, "size: a Lua file must be under %d MiB", MOST_FILE_BYTES >> 20);
    if (problem && problem != ENOMEM)
        script_fail(script, file, "cannot read it: %s", strerror(problem));
    return script_need(script, text);
}

void sandbox_run_file(Script *script, const char *file) {
    size_t length;
    const char *text = read_file(script, file, &length);
    script_note_file(script, file);
    if (strncmp(text, "\xff\xfe", 2) == 0 || strncmp(text, "\xfe\xff", 2) == 0)
        script_fail(script, SCRATCH_FORMAT(script, "%s:1", file),
                    "the file is in UTF-16; save it as UTF-8");
    size_t skipped = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    if (strncmp(text + skipped, "#!", 2) == 0)
        skipped += strcspn(text + skipped, "\r\n");
    sandbox_run_text(script, file, text + skipped, length - skipped);
}
