/* Scenario keys as data. One descriptor checks a key's value, stores it, and reports it. */
#pragma once

#include "script/lua/values.h"

typedef enum {
    FIELD_NUMBER,   /* double */
    FIELD_COUNT,    /* uint64_t */
    FIELD_DURATION, /* Ticks */
    FIELD_FLAG,     /* bool */
    FIELD_CHOICE,   /* an enum, in the order of `choices` */
    FIELD_TEXT,     /* these two are left for the caller to interpret */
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

/* Reads the table on top of the stack. */
Setting *section_read(Script *script, Section section, const char *place, const char *file);

/* `later` may be NULL. */
void section_overlay(Section section, Setting *settings, const Setting *later);

void section_store(Script *script, Section section, const Setting *settings, double step_ns,
                   void *target);

/* Appends the target's values under `prefix`, except those equal to `usual`'s, if that is given. */
void section_describe(Script *script, Section section, const char *prefix, const void *target,
                      const void *usual, NamedValues *values);

void setting_push(Script *script, const Setting *setting);
