#include "results/formats/json_places.h"

#include "base/text.h"
#include "results/results.h"

static JsonPlace place_of(json_t *value, const JsonPlace *parent, const char *key, size_t index) {
    bool is_absent = json_is_null(value) || parent->reading->has_failed;
    return (JsonPlace){is_absent ? NULL : value, parent, key, index, parent->reading};
}

JsonPlace field_at(const JsonPlace *object, const char *key) {
    if (object->value && !json_is_object(object->value))
        field_refuse(*object, "expected an object");
    return place_of(json_object_get(object->value, key), object, key, 0);
}

JsonPlace item_at(const JsonPlace *list, size_t index) {
    return place_of(json_array_get(list->value, index), list, NULL, index);
}

static void append_place(Error *error, const JsonPlace *place) {
    if (!place->parent)
        return;
    append_place(error, place->parent);
    if (place->key)
        error_append(error, "%s%.80s", place->parent->parent ? "." : "", place->key);
    else
        error_append(error, "[%zu]", place->index);
}

void field_refuse(JsonPlace place, const char *problem) {
    JsonReading *reading = place.reading;
    if (reading->has_failed)
        return;
    reading->has_failed = true;
    error_set(reading->error, ERROR_INPUT, "%s: ", reading->file);
    append_place(reading->error, &place);
    error_append(reading->error, ": %s", problem);
}

void *field_need(const JsonPlace *place, void *pointer) {
    if (!pointer && !place->reading->has_failed)
        place->reading->has_failed = !FAIL_NO_MEMORY(place->reading->error);
    return pointer;
}

size_t field_length(JsonPlace list) {
    if (list.value && !json_is_array(list.value))
        field_refuse(list, "expected a list");
    return json_array_size(list.value);
}

double field_number(JsonPlace place) {
    if (place.value && !json_is_number(place.value))
        field_refuse(place, "expected a number, or null");
    return json_is_number(place.value) ? json_number_value(place.value) : NAN;
}

double field_amount(const JsonPlace *object, const char *key) {
    double amount = field_number(field_at(object, key));
    if (!(amount < 0 || amount > 1e100))
        return amount;
    field_refuse(field_at(object, key), "expected a number from 0 to 1e100");
    return NAN;
}

uint64_t field_count(const JsonPlace *object, const char *key, double most) {
    JsonPlace place = field_at(object, key);
    double count = field_amount(object, key);
    if (count > most || count > floor(count))
        field_refuse(place, count > most ? "the number is too large" : "expected a whole number");
    if (isnan(count) || place.reading->has_failed)
        return UNKNOWN_COUNT;
    return json_is_integer(place.value) ? (uint64_t)json_integer_value(place.value)
                                        : (uint64_t)count;
}

bool field_flag(const JsonPlace *object, const char *key) {
    JsonPlace place = field_at(object, key);
    if (place.value && !json_is_boolean(place.value))
        field_refuse(place, "expected true or false");
    return json_is_true(place.value);
}

const char *field_text(JsonPlace place) {
    if (place.value && !json_is_string(place.value))
        field_refuse(place, "expected text in quotes");
    if (!json_is_string(place.value))
        return NULL;
    return field_need(&place, arena_text(place.reading->arena, json_string_value(place.value),
                                         json_string_length(place.value)));
}

const char *field_name(const JsonPlace *object, const char *key) {
    const char *name = field_text(field_at(object, key));
    if (!name)
        field_refuse(field_at(object, key), "it is missing");
    return name ? name : "";
}
