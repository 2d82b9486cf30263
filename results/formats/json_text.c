#include "results/formats/json_text.h"

#include "results/results.h"

json_t *json_of_number(double value) {
    if (!isfinite(value))
        return json_null();
    bool is_whole = value == floor(value) && fabs(value) < 0x1p53;
    return is_whole ? json_integer((json_int_t)value) : json_real(value);
}

json_t *json_of_count(uint64_t value) {
    return value == UNKNOWN_COUNT ? json_null() : json_integer((json_int_t)value);
}

json_t *json_of_text(const char *text) {
    return text ? json_string(text) : json_null();
}

json_t *json_with_item(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *json_with(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

/* In JSON a "<" can only be inside a string, where its escape means the same. */
static int put_piece(const char *piece, size_t length, void *context) {
    const JsonStyle *style = context;
    for (const char *end = piece + length; piece < end; piece++) {
        if (style->is_embedded && *piece == '<')
            fputs("\\u003c", style->out);
        else
            putc_unlocked(*piece, style->out);
    }
    return 0;
}

static bool print_on_one_line(JsonStyle style, const json_t *value) {
    size_t flags = JSON_ENCODE_ANY | JSON_REAL_PRECISION((size_t)style.digits) |
                   (style.is_embedded ? JSON_COMPACT : 0);
    return json_dump_callback(value, put_piece, &style, flags) == 0;
}

bool json_print_members(JsonStyle style, json_t *object, int indent) {
    const char *key;
    json_t *member;
    const char *separator = "";
    json_object_foreach(object, key, member) {
        json_t *quoted_key = json_string(key);
        fprintf(style.out, "%s\n%*s", separator, indent, "");
        bool has_key = quoted_key && print_on_one_line(style, quoted_key);
        json_decref(quoted_key);
        fputs(": ", style.out);
        if (!has_key || !json_print(style, member, indent))
            return false;
        separator = ",";
    }
    return true;
}

/* jansson would put each number of a histogram on a line of its own. */
static bool fits_one_line(json_t *value) {
    static const char *const marks[] = {"histogram",  "hold_total", "idle",
                                        "jain_index", "share",      "gain"};
    if (json_is_array(value))
        return json_array_size(value) == 0 || json_is_array(json_array_get(value, 0));
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (json_object_get(value, marks[i]))
            return true;
    return !json_is_object(value);
}

bool json_print(JsonStyle style, json_t *value, int indent) {
    if (style.is_embedded || fits_one_line(value))
        return print_on_one_line(style, value);
    bool is_array = json_is_array(value);
    fputc(is_array ? '[' : '{', style.out);
    bool is_written = is_array || json_print_members(style, value, indent + 2);
    for (size_t i = 0; is_written && i < json_array_size(value); i++) {
        fprintf(style.out, "%s\n%*s", i > 0 ? "," : "", indent + 2, "");
        is_written = json_print(style, json_array_get(value, i), indent + 2);
    }
    fprintf(style.out, "\n%*s%c", indent, "", is_array ? ']' : '}');
    return is_written;
}
