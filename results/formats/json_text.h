/* Building JSON values, and printing them for people as well as programs. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* The builders return NULL if memory runs out, and pass a NULL on. What is unknown becomes null. */
json_t *json_of_number(double value);
json_t *json_of_count(uint64_t value);
json_t *json_of_text(const char *text);
json_t *json_with_item(json_t *array, json_t *item);
json_t *json_with(json_t *object, const char *key, json_t *value);

typedef struct {
    FILE *out;
    int digits;       /* significant ones */
    bool is_embedded; /* in HTML: with no indentation, and no "<" */
} JsonStyle;

/* These return false if memory runs out. Write errors are left on the stream. */
bool json_print(JsonStyle style, json_t *value, int indent);
bool json_print_members(JsonStyle style, json_t *object, int indent);
