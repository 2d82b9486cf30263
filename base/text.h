/* Reading what users type, and helping when it is wrong. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/memory.h"

/* Reads a decimal number such as -12, 0.5 or 1e6. Returns its end, or NULL if there is none. */
const char *parse_number(const char *text, double *number);

/* Reads a whole text such as "5us" or "1.5 ms". */
bool parse_nanoseconds(const char *text, double *nanoseconds);

/* As in "32MB" or "4 KiB", which the suffix must follow. A small b would be bits. */
bool parse_bytes(const char *text, const char *suffix, double *bytes);

/* The last part of a path. */
const char *file_name_of(const char *path);

/* A file's name without its extension, or `fallback` if that is no name. NULL if memory runs out.
 */
const char *name_from_path(Arena *arena, const char *path, const char *fallback);

/* In a pattern, `*` stands for any run of characters. */
bool matches_pattern(const char *pattern, const char *text);

/* Returns the length of the UTF-8 character at `text`, or 0 if it is malformed. */
size_t utf8_decode(const char *text, uint32_t *character);

/* Replaces each byte that is not UTF-8 with "?". NULL stays NULL. */
char *make_utf8(char *text);

/* Says what is wrong with a name, as in "the name is empty", or returns NULL. */
const char *name_problem(const char *name, size_t length);

/* Looks through candidates for the one that a mistyped word most resembles. */
typedef struct {
    const char *word, *best;
    size_t distance;
    char listed[400];
    bool too_many;
} Spelling;

void spelling_offer(Spelling *spelling, const char *candidate);

/* Appends `; did you mean "x"?`, or else the candidates if they are few. */
void spelling_advise(const Spelling *spelling, Error *error);

/* The same, for a NULL-terminated list of candidates. */
void advise_from_list(Error *error, const char *word, const char *const *candidates);
