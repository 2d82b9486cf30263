/* Scenario keys as data. One descriptor checks a key's value, stores it, and reports it. */
#pragma once

#include "script/context.h"

/* A duration before the machine's step length is known. */
typedef struct {
    double amount;
    bool is_in_ns;
} Quantity;

typedef struct {
    const char *text; /* NULL for a position in a list */
    long long position;
} Key;

typedef enum {
    FIELD_NUMBER,    /* double */
    FIELD_COUNT,     /* uint64_t */
    FIELD_DURATION,  /* Ticks */
    FIELD_BYTES,     /* double */
    FIELD_BANDWIDTH, /* double, in bytes a second */
    FIELD_FLAG,      /* bool */
    FIELD_CHOICE,    /* an enum, in the order of `choices` */
    FIELD_TEXT,      /* these two are left for the caller to interpret */
    FIELD_ANY,
} FieldType;

typedef struct {
    const char *key;
    FieldType type;
    size_t offset;
    double min, max; /* a duration only has a minimum, in steps */
    const char *const *choices;
} Field;

typedef struct {
    const Field *fields;
    size_t count;
} Section;

/* What one source says about one field. */
typedef struct {
    const char *place; /* NULL if it says nothing */
    const char *file;  /* that paths are relative to; NULL for the command line */
    Quantity number;
    const char *text;
    int reference; /* FIELD_ANY: in the Lua registry */
} Setting;

/* A setting for each field, none given. */
Setting *section_new(Script *script, Section section);

/* An unknown key is an error. */
const Field *section_find(Script *script, Section section, Key key, const char *place);

/* `later` may be NULL. */
void section_overlay(Section section, Setting *settings, const Setting *later);

void section_store(Script *script, Section section, const Setting *settings, double step_ns,
                   void *target);

/* Appends the target's values under `prefix`. If `usual` is not NULL, it leaves out those that
 * equal `usual`'s and that `given` does not set. */
void section_describe(Script *script, Section section, const char *prefix, const void *target,
                      const void *usual, const Setting *given, NamedValues *values);

/* The place of a key inside `parent`, such as "x.lua: locks" and "x.lua: locks.runq". */
const char *key_place(Script *script, const char *parent, Key key);

/* Converts to ticks, unrounded. */
double quantity_ticks(Quantity quantity, double step_ns);

/* What is wrong with a duration, or NULL. */
const char *duration_problem(Script *script, double ticks);
