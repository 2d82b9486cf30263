/* The ops and distributions that scenarios call. Each checks its arguments, and returns them in an
 * opaque value for the compiler. */
#pragma once

#include "base/text.h"
#include "script/lua/values.h"

typedef enum {
    NODE_TIMED,  /* work, iowait or sleep */
    NODE_HOLD,   /* shared or not */
    NODE_ACCESS, /* atomic, write or read */
    NODE_SIGNAL, /* post, wait or barrier */
    NODE_TIMES,
    NODE_MAYBE,
    NODE_CHOOSE,
} NodeType;

typedef struct {
    NodeType type;
    OpCode code;
    double number; /* a count, a probability or bytes */
    const char *file;
    int line;
    uint64_t birth; /* its place in the order of objects */
} OpNode;

/* An op's user values. The body is a duration, ops, or choose's list. */
enum { NODE_NAME = 1, NODE_BODY, NODE_SITE, NODE_VALUE_COUNT = NODE_SITE };

typedef struct {
    Shape shape;
    double variation; /* lognormal's */
    uint64_t birth;
    size_t count;
    Quantity parameters[];
} DistributionNode;

void vocabulary_open(lua_State *lua);
void vocabulary_offer(Spelling *spelling);

/* NULL if the value is something else. */
const OpNode *op_node_at(lua_State *lua, int index);
const DistributionNode *distribution_node_at(lua_State *lua, int index);
