/* Reading plain Lua values. Functions that return a problem give NULL if there is none, and else a
 * cause for the caller to place. */
#pragma once

#include <lauxlib.h>
#include <lua.h>

#include "script/fields.h"

static inline Script *script_of(lua_State *lua) {
    return *(Script **)lua_getextraspace(lua);
}

typedef struct {
    Key *items; /* positions first, then texts, each in order */
    size_t count;
} Keys;

/* As in "expected a number, not X". */
const char *value_describe(Script *script, int index);

const char *value_quantity(Script *script, int index, Quantity *quantity);
const char *value_bytes(Script *script, int index, bool is_rate, double *bytes);
const char *value_name(Script *script, int index, const char **name);
const char *value_number(Script *script, int index, double min, double max, double *number);
const char *value_count(Script *script, int index, double min, double max, double *count);

/* For a table with no holes and no named keys. */
const char *value_list_length(Script *script, int index, lua_Integer *length);

/* Fails if the value is not a table. */
Keys value_keys(Script *script, int index, const char *place);

void key_push_value(Script *script, int table, Key key);

/* Reads the table on top of the stack. */
Setting *section_read(Script *script, Section section, const char *place, const char *file);

/* For a setting of FIELD_ANY. */
void setting_push(Script *script, const Setting *setting);
