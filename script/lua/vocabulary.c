#include "script/lua/vocabulary.h"

#include "base/limits.h"
#include "script/lua/sandbox.h"

#define OP_TYPE "op"
#define DISTRIBUTION_TYPE "distribution"

typedef struct {
    const char *name, *parameters;
    int most_arguments;
    lua_CFunction build;
    OpCode code;
    Shape shape;
} Word;

const OpNode *op_node_at(lua_State *lua, int index) {
    return luaL_testudata(lua, index, OP_TYPE);
}

const DistributionNode *distribution_node_at(lua_State *lua, int index) {
    return luaL_testudata(lua, index, DISTRIBUTION_TYPE);
}

static const Word *called_word(lua_State *lua) {
    return lua_touserdata(lua, lua_upvalueindex(1));
}

static void check(lua_State *lua, const char *problem) {
    if (problem)
        luaL_error(lua, "%s%s: %s", called_word(lua)->name, called_word(lua)->parameters, problem);
}

static void check_duration(lua_State *lua, int index) {
    Quantity ignored;
    if (!distribution_node_at(lua, index))
        check(lua, value_quantity(script_of(lua), index, &ignored));
}

static void check_name(lua_State *lua, int index) {
    const char *ignored;
    check(lua, value_name(script_of(lua), index, &ignored));
}

static bool is_ops(lua_State *lua, int index) {
    return lua_istable(lua, index) || op_node_at(lua, index);
}

static void check_ops(lua_State *lua, int index) {
    if (!is_ops(lua, index))
        check(lua, lua_pushfstring(lua, "expected an op or a list of ops, not %s",
                                   value_describe(script_of(lua), index)));
}

static OpNode *push_op(lua_State *lua, NodeType type) {
    OpNode *node = lua_newuserdatauv(lua, sizeof *node, NODE_VALUE_COUNT);
    *node = (OpNode){.type = type,
                     .code = called_word(lua)->code,
                     .file = script_of(lua)->running_file,
                     .line = sandbox_current_line(lua),
                     .birth = ++script_of(lua)->objects_made};
    luaL_setmetatable(lua, OP_TYPE);
    return node;
}

static void attach(lua_State *lua, int slot, int argument) {
    lua_pushvalue(lua, argument);
    lua_setiuservalue(lua, -2, slot);
}

static int build_timed(lua_State *lua) {
    double bytes = 0;
    check_duration(lua, 1);
    if (!lua_isnoneornil(lua, 2))
        check(lua, value_bytes(script_of(lua), 2, false, &bytes));
    push_op(lua, NODE_TIMED)->number = bytes;
    attach(lua, NODE_BODY, 1);
    return 1;
}

static int build_hold(lua_State *lua) {
    check_name(lua, 1);
    if (!is_ops(lua, 2))
        check_duration(lua, 2);
    if (!lua_isnil(lua, 3))
        check_name(lua, 3);
    push_op(lua, NODE_HOLD);
    attach(lua, NODE_NAME, 1);
    attach(lua, NODE_BODY, 2);
    attach(lua, NODE_SITE, 3);
    return 1;
}

static int build_access(lua_State *lua) {
    check_name(lua, 1);
    if (!lua_isnil(lua, 2))
        check_name(lua, 2);
    push_op(lua, NODE_ACCESS);
    attach(lua, NODE_NAME, 1);
    attach(lua, NODE_SITE, 2);
    return 1;
}

static int build_signal(lua_State *lua) {
    double count = 0;
    check_name(lua, 1);
    if (!lua_isnoneornil(lua, 2))
        check(lua, value_count(script_of(lua), 2, 1, MAX_THREADS, &count));
    push_op(lua, NODE_SIGNAL)->number = count;
    attach(lua, NODE_NAME, 1);
    return 1;
}

static int build_control(lua_State *lua) {
    bool is_loop = called_word(lua)->code == OP_REPEAT;
    double number;
    check(lua, is_loop ? value_count(script_of(lua), 1, 0, MAX_TRANSACTION_OPS, &number)
                       : value_number(script_of(lua), 1, 0, 1, &number));
    check_ops(lua, 2);
    push_op(lua, is_loop ? NODE_TIMES : NODE_MAYBE)->number = number;
    attach(lua, NODE_BODY, 2);
    return 1;
}

static lua_Integer check_filled_list(lua_State *lua) {
    lua_Integer length;
    check(lua, value_list_length(script_of(lua), 1, &length));
    check(lua, length == 0 ? "the list is empty" : NULL);
    return length;
}

static int build_choose(lua_State *lua) {
    check_filled_list(lua);
    push_op(lua, NODE_CHOOSE);
    attach(lua, NODE_BODY, 1);
    return 1;
}

static DistributionNode *push_distribution(lua_State *lua, size_t count) {
    DistributionNode *node = lua_newuserdatauv(lua, sizeof *node + count * sizeof(Quantity), 0);
    *node = (DistributionNode){
        .shape = called_word(lua)->shape, .birth = ++script_of(lua)->objects_made, .count = count};
    luaL_setmetatable(lua, DISTRIBUTION_TYPE);
    return node;
}

static int build_distribution(lua_State *lua) {
    Shape shape = called_word(lua)->shape;
    DistributionNode *node = push_distribution(lua, shape == SHAPE_UNIFORM ? 2 : 1);
    for (size_t i = 0; i < node->count; i++)
        check(lua, value_quantity(script_of(lua), (int)i + 1, &node->parameters[i]));
    if (shape == SHAPE_LOGNORMAL)
        check(lua, value_number(script_of(lua), 2, 0, 1000, &node->variation));
    return 1;
}

static int build_empirical(lua_State *lua) {
    DistributionNode *node = push_distribution(lua, (size_t)check_filled_list(lua));
    for (size_t i = 0; i < node->count; i++) {
        lua_rawgeti(lua, 1, (lua_Integer)i + 1);
        check(lua, value_quantity(script_of(lua), -1, &node->parameters[i]));
        lua_pop(lua, 1);
    }
    return 1;
}

/* How a scenario calls an op of the table, which goes by the op's effect. */
static Word word_of_op(OpCode code) {
    const char *name = OP_TRAITS[code].word;
    switch (OP_TRAITS[code].effect) {
    case EFFECT_WORKS:
        return (Word){name, "(duration [, bytes])", 2, build_timed, .code = code};
    case EFFECT_BLOCKS:
        return (Word){name, "(duration)", 1, build_timed, .code = code};
    case EFFECT_ACQUIRES:
        return (Word){name, "(lock, duration or ops [, site])", 3, build_hold, .code = code};
    case EFFECT_ACCESSES:
        return (Word){name, "(line [, site])", 2, build_access, .code = code};
    case EFFECT_SIGNALS:
        return (Word){name, "(event)", 1, build_signal, .code = code};
    case EFFECT_MEETS:
        return (Word){name, "(name [, count])", 2, build_signal, .code = code};
    case EFFECT_RELEASES: /* only the compiler makes these */
    case EFFECT_COMMITS:
    case EFFECT_STEERS:
    case EFFECT_DIVIDES:
    case EFFECT_DESCRIBES:
    case EFFECT_ENDS:
        break;
    }
    UNREACHABLE();
}

/* The words that stand for no single op. */
static const Word OTHER_WORDS[] = {
    {"times", "(n, ops)", 2, build_control, .code = OP_REPEAT},
    {"maybe", "(p, ops)", 2, build_control, .code = OP_MAYBE},
    {"choose", "{ {weight, ops}, ... }", 1, build_choose, .code = OP_MAYBE},
    {"exp", "(mean)", 1, build_distribution, .shape = SHAPE_EXPONENTIAL},
    {"uniform", "(a, b)", 2, build_distribution, .shape = SHAPE_UNIFORM},
    {"lognormal", "(mean, cv)", 2, build_distribution, .shape = SHAPE_LOGNORMAL},
    {"empirical", "{ duration, ... }", 1, build_empirical, .shape = SHAPE_EMPIRICAL},
};

static int call_word(lua_State *lua) {
    const Word *word = called_word(lua);
    if (lua_gettop(lua) > word->most_arguments)
        check(lua, "too many arguments; a list of ops or values goes in braces");
    lua_settop(lua, word->most_arguments);
    return word->build(lua);
}

static void define(lua_State *lua, Word word) {
    *(Word *)lua_newuserdatauv(lua, sizeof word, 0) = word;
    lua_pushcclosure(lua, call_word, 1);
    lua_setglobal(lua, word.name);
}

void vocabulary_open(lua_State *lua) {
    luaL_newmetatable(lua, OP_TYPE);
    luaL_newmetatable(lua, DISTRIBUTION_TYPE);
    lua_pop(lua, 2);
    for (OpCode code = 0; code < OP_CODE_COUNT; code++)
        if (OP_TRAITS[code].word)
            define(lua, word_of_op(code));
    for (size_t i = 0; i < COUNT_OF(OTHER_WORDS); i++)
        define(lua, OTHER_WORDS[i]);
}

void vocabulary_offer(Spelling *spelling) {
    for (OpCode code = 0; code < OP_CODE_COUNT; code++)
        if (OP_TRAITS[code].word)
            spelling_offer(spelling, OP_TRAITS[code].word);
    for (size_t i = 0; i < COUNT_OF(OTHER_WORDS); i++)
        spelling_offer(spelling, OTHER_WORDS[i].name);
}
