#include "traces/formats/words.h"

#include <jansson.h>
#include <string.h>

static bool is_blank(char letter) {
    return letter == ' ' || letter == '\t' || letter == '\f' || letter == '\v';
}

static bool ends_word(char letter) {
    return letter == '\0' || letter == '#' || is_blank(letter);
}

/* Decodes the string at `start` over itself. Returns what follows it, or NULL. */
static char *unquote(char *start, Error *error) {
    char *end = start + 1;
    while (*end && *end != '"')
        end += end[0] == '\\' && end[1] ? 2 : 1;
    if (!*end++) {
        error_set(error, ERROR_INPUT, "a quoted name has no closing quote");
        return NULL;
    }
    json_error_t problem;
    json_t *string = json_loadb(start, (size_t)(end - start), JSON_DECODE_ANY, &problem);
    if (!string) {
        error_set(error, ERROR_INPUT, "a quoted name is not a JSON string: %s", problem.text);
        return NULL;
    }
    memcpy(start, json_string_value(string), json_string_length(string) + 1);
    json_decref(string);
    return end;
}

static char *find_word_end(char *start, Error *error) {
    char *end = start;
    if (*start == '"')
        end = unquote(start, error);
    else
        while (!ends_word(*end) && *end != '"')
            end++;
    if (!end || ends_word(*end))
        return end;
    error_set(error, ERROR_INPUT,
              "a quote is inside a word; write such a name as a JSON string, like \"a\\\"b\"");
    return NULL;
}

bool words_split(char *line, Words *words, Error *error) {
    *words = (Words){0};
    while (words->count < MOST_WORDS) {
        while (is_blank(*line))
            line++;
        if (ends_word(*line))
            break;
        char *end = find_word_end(line, error);
        if (!end)
            return false;
        words->items[words->count++] = line;
        line = is_blank(*end) ? end + 1 : end;
        *end = '\0';
    }
    return true;
}
