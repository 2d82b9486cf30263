#include "script/lua/compile.h"

#include <math.h>

#include "base/limits.h"
#include "script/lua/vocabulary.h"

typedef struct {
    Script *script;
    CompileOptions options;
    Program *program;
    uint32_t held[MAX_OP_DEPTH + 1];
    double expanded_ops; /* if every branch is taken */
    size_t size;
} Compiler;

/* Where some ops stand. It is passed by value, so leaving a construct restores it. */
typedef struct {
    const OpNode *op; /* the innermost, for errors; NULL at the top */
    uint32_t depth, held_count, loop_count;
    double rounds;     /* how often they run in a transaction, at most */
    double mean_count; /* and on average */
} OpScope;

static void compile_value(Compiler *compiler, OpScope scope);

static const char *place_of(const Compiler *compiler, OpScope scope) {
    if (!scope.op)
        return compiler->options.place;
    return SCRATCH_FORMAT(compiler->script, "%s:%d", scope.op->file, scope.op->line);
}

static void require(const Compiler *compiler, OpScope scope, bool has_succeeded) {
    if (!has_succeeded)
        script_raise_at(compiler->script, place_of(compiler, scope));
}

static void refuse(const Compiler *compiler, OpScope scope, const char *problem) {
    if (problem)
        script_fail(compiler->script, place_of(compiler, scope), "%s", problem);
}

/* Lists can share lists, so a short scenario can expand without bound. */
static void grow(Compiler *compiler, OpScope scope, size_t size) {
    compiler->size += size;
    if (compiler->size > MAX_SCENARIO_OPS)
        script_fail(compiler->script, place_of(compiler, scope),
                    "written out, the ops exceed the limit of %d; use times(n, ops) to repeat",
                    MAX_SCENARIO_OPS);
}

static uint32_t emit(Compiler *compiler, OpScope scope, OpCode code, uint32_t operand,
                     uint32_t value) {
    require(compiler, scope,
            program_add(compiler->program, code, operand, value, compiler->script->error));
    return (uint32_t)compiler->program->ops.count - 1;
}

static void land_here(Compiler *compiler, uint32_t jump) {
    compiler->program->ops.items[jump].operand = program_label(compiler->program) & MAX_OPERAND;
}

static double ticks_of(const Compiler *compiler, OpScope scope, Quantity quantity) {
    double ticks = quantity_ticks(quantity, compiler->options.step_ns);
    refuse(compiler, scope, duration_problem(compiler->script, ticks));
    return ticks;
}

static Distribution read_empirical(Compiler *compiler, OpScope scope,
                                   const DistributionNode *node) {
    grow(compiler, scope, node->count);
    double *values =
        script_need(compiler->script, ARENA_NEW(&compiler->program->arena, double, node->count));
    double sum = 0;
    for (size_t i = 0; i < node->count; i++)
        sum += values[i] = ticks_of(compiler, scope, node->parameters[i]);
    return (Distribution){SHAPE_EMPIRICAL, (uint32_t)node->count, sum / (double)node->count,
                          .values = values};
}

static Distribution read_duration(Compiler *compiler, OpScope scope) {
    const DistributionNode *node = distribution_node_at(compiler->script->lua, -1);
    if (!node) {
        Quantity quantity;
        refuse(compiler, scope, value_quantity(compiler->script, -1, &quantity));
        return constant_duration(ticks_of(compiler, scope, quantity));
    }
    if (node->shape == SHAPE_EMPIRICAL)
        return read_empirical(compiler, scope, node);
    Distribution duration = {node->shape, .mean = ticks_of(compiler, scope, node->parameters[0])};
    if (node->shape == SHAPE_EXPONENTIAL)
        return exponential_duration(duration.mean);
    if (node->shape == SHAPE_LOGNORMAL)
        duration.spread = sqrt(log1p(node->variation * node->variation));
    if (node->shape == SHAPE_UNIFORM) {
        duration.spread = ticks_of(compiler, scope, node->parameters[1]) - duration.mean;
        duration.mean += duration.spread / 2;
        refuse(compiler, scope, duration.spread < 0 ? "uniform(a, b): a is more than b" : NULL);
    }
    return duration;
}

static void refuse_in_kernel(const Compiler *compiler, OpScope scope) {
    if (compiler->options.is_kernel_path)
        script_fail(compiler->script, compiler->options.place,
                    "a kernel path can only work and take spinning locks, but the op at %s blocks "
                    "or wakes a thread",
                    place_of(compiler, scope));
}

/* In this and the next functions, the op's body is on top of the stack, and the op below it. */
static void compile_timed(Compiler *compiler, OpScope scope, OpCode code) {
    Distribution duration = read_duration(compiler, scope);
    if (OP_TRAITS[code].effect == EFFECT_BLOCKS)
        refuse_in_kernel(compiler, scope);
    require(compiler, scope,
            program_add_timed(compiler->program, code, duration, compiler->script->error));
}

/* Work of a random length moves its bytes on average. */
static void compile_traffic(Compiler *compiler, OpScope scope) {
    Program *program = compiler->program;
    Error *error = compiler->script->error;
    Distribution duration = read_duration(compiler, scope);
    refuse(compiler, scope, duration.mean < 1 ? "work that moves bytes must take some time" : NULL);
    refuse(compiler, scope,
           compiler->options.is_kernel_path ? "a kernel path cannot have traffic" : NULL);
    Flow flow = {
        script_need(compiler->script, arena_format(&program->arena, "%s:%d",
                                                   file_name_of(scope.op->file), scope.op->line)),
        scope.op->number / duration.mean * TICKS_PER_STEP, .sharers = 1};
    uint32_t number = 0;
    require(compiler, scope, program_add_flow(program, flow, &number, error));
    emit(compiler, scope, OP_TRAFFIC, number, 0);
    require(compiler, scope, program_add_timed(program, OP_WORK, duration, error));
    emit(compiler, scope, OP_TRAFFIC, 0, 0);
}

/* The op keeps the text alive. */
static const char *text_of_op(const Compiler *compiler, int slot) {
    lua_State *lua = compiler->script->lua;
    lua_getiuservalue(lua, -2, slot);
    const char *text = lua_tostring(lua, -1);
    lua_pop(lua, 1);
    return text;
}

static void compile_held_part(Compiler *compiler, OpScope scope) {
    lua_State *lua = compiler->script->lua;
    if (lua_istable(lua, -1) || op_node_at(lua, -1))
        compile_value(compiler, scope);
    else
        compile_timed(compiler, scope, OP_WORK);
}

static uint32_t site_of_op(Compiler *compiler, OpScope scope, uint32_t lock) {
    Error *error = compiler->script->error;
    const char *name = text_of_op(compiler, NODE_SITE);
    uint32_t site = 0;
    require(compiler, scope,
            program_note_use(compiler->program, lock, scope.op->code, error) &&
                program_site(compiler->program, lock, name ? name : compiler->options.default_site,
                             &site, error));
    return site;
}

static void compile_access(Compiler *compiler, OpScope scope) {
    uint32_t line;
    require(compiler, scope,
            program_lock(compiler->program, text_of_op(compiler, NODE_NAME), &line,
                         compiler->script->error));
    emit(compiler, scope, scope.op->code, site_of_op(compiler, scope, line), 0);
}

static void compile_hold(Compiler *compiler, OpScope scope) {
    Program *program = compiler->program;
    Error *error = compiler->script->error;
    uint32_t lock;
    require(compiler, scope, program_lock(program, text_of_op(compiler, NODE_NAME), &lock, error));
    for (uint32_t i = 0; i < scope.held_count; i++) {
        if (compiler->held[i] == lock) { /* only the outermost pair counts */
            compile_held_part(compiler, scope);
            return;
        }
    }
    uint32_t site = site_of_op(compiler, scope, lock);
    program->ops_per_transaction += scope.mean_count;
    compiler->held[scope.held_count++] = lock;
    if (scope.held_count > program->most_held)
        program->most_held = scope.held_count;
    emit(compiler, scope, scope.op->code, site, 0);
    compile_held_part(compiler, scope);
    emit(compiler, scope, OP_RELEASE, site, 0);
}

static void compile_signal(Compiler *compiler, OpScope scope) {
    OpCode code = scope.op->code;
    refuse_in_kernel(compiler, scope);
    uint32_t signal;
    require(compiler, scope,
            program_signal(compiler->program,
                           OP_TRAITS[code].effect == EFFECT_MEETS ? SIGNAL_BARRIER : SIGNAL_EVENT,
                           text_of_op(compiler, NODE_NAME), &signal, compiler->script->error));
    emit(compiler, scope, code, signal, (uint32_t)scope.op->number);
}

/* Ops that never run are still compiled, so that their locks can have options. */
static void compile_maybe(Compiler *compiler, OpScope scope, double probability) {
    double threshold = round(probability * 0x1p32);
    scope.mean_count *= probability;
    if (threshold > UINT32_MAX) {
        compile_value(compiler, scope);
        return;
    }
    uint32_t skip = emit(compiler, scope, OP_MAYBE, 0, (uint32_t)threshold);
    compile_value(compiler, scope);
    land_here(compiler, skip);
}

static void compile_times(Compiler *compiler, OpScope scope) {
    double count = scope.op->number;
    if (count <= 1) {
        compile_maybe(compiler, scope, count);
        return;
    }
    scope.rounds *= count;
    scope.mean_count *= count;
    if (++scope.loop_count > compiler->program->deepest_loop)
        compiler->program->deepest_loop = scope.loop_count;
    emit(compiler, scope, OP_REPEAT, 0, (uint32_t)count);
    uint32_t first = program_label(compiler->program);
    compile_value(compiler, scope);
    emit(compiler, scope, OP_AGAIN, first, 0);
}

/* Pushes the ops of one of choose's options, and returns its weight. */
static double push_option(Compiler *compiler, OpScope scope, lua_Integer position) {
    Script *script = compiler->script;
    lua_State *lua = script->lua;
    lua_Integer length;
    double weight;
    lua_rawgeti(lua, -1, position);
    if (value_list_length(script, -1, &length) || length != 2)
        script_fail(script, place_of(compiler, scope),
                    "choose: option %lld must be a pair, {weight, ops}", position);
    lua_rawgeti(lua, -1, 1);
    const char *problem = value_number(script, -1, 0, 1e15, &weight);
    if (problem)
        script_fail(script, place_of(compiler, scope), "choose: the weight of option %lld: %s",
                    position, problem);
    lua_rawgeti(lua, -2, 2);
    lua_replace(lua, -3);
    lua_pop(lua, 1);
    return weight;
}

/* Each option is tried in turn, with its share of the weight that remains. */
static void compile_choose(Compiler *compiler, OpScope scope) {
    lua_State *lua = compiler->script->lua;
    lua_Integer count;
    refuse(compiler, scope, value_list_length(compiler->script, -1, &count));
    double *remaining = SCRATCH_NEW(compiler->script, double, (size_t)count + 1);
    uint32_t *exits = SCRATCH_NEW(compiler->script, uint32_t, (size_t)count);
    for (lua_Integer i = count; i > 0; i--, lua_pop(lua, 1))
        remaining[i - 1] = remaining[i] + push_option(compiler, scope, i);
    refuse(compiler, scope, remaining[0] > 0 ? NULL : "choose: every weight is 0");
    for (lua_Integer i = 0; i < count; i++, lua_pop(lua, 1)) {
        double weight = push_option(compiler, scope, i + 1);
        double threshold = weight > 0 ? round(weight / remaining[i] * 0x1p32) : 0;
        bool is_certain = threshold > UINT32_MAX;
        uint32_t skip = is_certain ? 0 : emit(compiler, scope, OP_MAYBE, 0, (uint32_t)threshold);
        OpScope option = scope;
        option.mean_count *= weight / remaining[0];
        compile_value(compiler, option);
        exits[i] = emit(compiler, scope, OP_JUMP, 0, 0);
        if (!is_certain)
            land_here(compiler, skip);
    }
    for (lua_Integer i = 0; i < count; i++)
        land_here(compiler, exits[i]);
}

static void compile_op(Compiler *compiler, OpScope scope) {
    compiler->expanded_ops += scope.rounds * (scope.op->type == NODE_TIMES ? scope.op->number : 1);
    if (compiler->expanded_ops > MAX_TRANSACTION_OPS)
        script_fail(compiler->script, place_of(compiler, scope),
                    "with its loops expanded, one transaction exceeds the limit of %g ops",
                    MAX_TRANSACTION_OPS);
    lua_getiuservalue(compiler->script->lua, -1, NODE_BODY);
    compiler->program->ops_per_transaction += scope.mean_count;
    if (scope.mean_count > 0)
        compiler->program->rarest_op = fmin(compiler->program->rarest_op, scope.mean_count);
    switch (scope.op->type) {
    case NODE_TIMED:
        if (scope.op->number > 0)
            compile_traffic(compiler, scope);
        else
            compile_timed(compiler, scope, scope.op->code);
        break;
    case NODE_HOLD:
        compile_hold(compiler, scope);
        break;
    case NODE_ACCESS:
        compile_access(compiler, scope);
        break;
    case NODE_SIGNAL:
        compile_signal(compiler, scope);
        break;
    case NODE_TIMES:
        compile_times(compiler, scope);
        break;
    case NODE_MAYBE:
        compile_maybe(compiler, scope, scope.op->number);
        break;
    case NODE_CHOOSE:
        compile_choose(compiler, scope);
        break;
    }
    lua_pop(compiler->script->lua, 1);
}

static void compile_list(Compiler *compiler, OpScope scope) {
    lua_State *lua = compiler->script->lua;
    if (!lua_istable(lua, -1))
        script_fail(compiler->script, place_of(compiler, scope),
                    "expected an op such as work(100), or a list of ops, not %s",
                    value_describe(compiler->script, -1));
    lua_Integer length;
    refuse(compiler, scope, value_list_length(compiler->script, -1, &length));
    for (lua_Integer i = 1; i <= length; i++, lua_pop(lua, 1)) {
        lua_rawgeti(lua, -1, i);
        compile_value(compiler, scope);
    }
}

/* Compiles the op or list on top of the stack. */
static void compile_value(Compiler *compiler, OpScope scope) {
    lua_State *lua = compiler->script->lua;
    const OpNode *op = op_node_at(lua, -1);
    scope.op = op ? op : scope.op;
    if (++scope.depth > 2 * MAX_OP_DEPTH || scope.held_count >= MAX_OP_DEPTH)
        script_fail(compiler->script, place_of(compiler, scope),
                    "the ops nest deeper than the limit of %d; does a list contain itself?",
                    MAX_OP_DEPTH);
    grow(compiler, scope, 1);
    luaL_checkstack(lua, LUA_MINSTACK, NULL);
    if (op)
        compile_op(compiler, scope);
    else
        compile_list(compiler, scope);
}

void compile_ops(Script *script, CompileOptions options, Program *program) {
    Compiler compiler = {.script = script, .options = options, .program = program};
    OpScope top = {.rounds = 1, .mean_count = 1};
    compile_value(&compiler, top);
    lua_pop(script->lua, 1);
    program->ops_per_transaction++;
    if (options.is_kernel_path) {
        emit(&compiler, top, OP_END, 0, 0);
    } else {
        /* Opening work is folded into the commit, so only a thread's first round starts at op 0. */
        bool opens_with_work = program->ops.count > 0 && program->ops.items[0].code == OP_WORK;
        emit(&compiler, top, OP_COMMIT, COMMIT_COUNTS | COMMIT_MOVES_ON,
             opens_with_work ? program->ops.items[0].value : 0);
        require(&compiler, top, program_add_entry(program, opens_with_work, script->error));
    }
}
