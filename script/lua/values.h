/* Reading plain Lua values. Functions that return a problem give NULL if there is none, and else a
 * cause for the caller to place. */
#pragma once

#include "script/context.h"

/* A duration before the machine's step length is known. */
typedef struct {
    double amount;
    bool is_in_ns;
} Quantity;

typedef struct {
    const char *text; /* NULL for a position in a list */
    lua_Integer position;
} Key;

typedef struct {
    Key *items; /* positions first, then texts, each in order */
    size_t count;
} Keys;

/* As in "expected a number, not X". */
const char *value_describe(Script *script, int index);

const char *value_quantity(Script *script, int index, Quantity *quantity);
const char *value_name(Script *script, int index, const char **name);
const char *value_number(Script *script, int index, double min, double max, double *number);
const char *value_count(Script *script, int index, double min, double max, double *count);

/* For a table with no holes and no named keys. */
const char *value_list_length(Script *script, int index, lua_Integer *length);

/* Fails if the value is not a table. */
Keys value_keys(Script *script, int index, const char *place);

void key_push_value(Script *script, int table, Key key);

/* The place of a key inside `parent`, such as "x.lua: locks" and "x.lua: locks.runq". */
const char *key_place(Script *script, const char *parent, Key key);

/* Converts to ticks, unrounded. */
double quantity_ticks(Quantity quantity, double step_ns);
const char *duration_problem(Script *script, double ticks);
