/* Takes checked values out of a JSON document. After the first error, every call does nothing and
 * gives an unknown value, so callers check only at the end. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"
#include "base/memory.h"

typedef struct {
    const char *file;
    Arena *arena; /* for texts and lists */
    Error *error;
    bool has_failed;
} JsonReading;

/* A value, and the way to it. The value is NULL if it is absent, or null. */
typedef struct JsonPlace {
    json_t *value;
    const struct JsonPlace *parent;
    const char *key; /* NULL in a list */
    size_t index;
    JsonReading *reading;
} JsonPlace;

JsonPlace field_at(const JsonPlace *object, const char *key);
JsonPlace item_at(const JsonPlace *list, size_t index);

/* Sets the error to "FILE: runs[0].cpus: PROBLEM". */
void field_refuse(JsonPlace place, const char *problem);

/* Passes the pointer on, and fails for lack of memory if it is NULL. */
void *field_need(const JsonPlace *place, void *pointer);

size_t field_length(JsonPlace list);
double field_number(JsonPlace place);                          /* of any sign; NAN if absent */
double field_amount(const JsonPlace *object, const char *key); /* not negative */
uint64_t field_count(const JsonPlace *object, const char *key, double most);
bool field_flag(const JsonPlace *object, const char *key);
const char *field_text(JsonPlace place);                          /* NULL if absent */
const char *field_name(const JsonPlace *object, const char *key); /* required */
