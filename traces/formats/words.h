/* Splits a line of a text trace into words. `#` starts a comment, and a word in double quotes is a
 * JSON string. */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum { MOST_WORDS = 6 };

typedef struct {
    const char *items[MOST_WORDS]; /* NULL from `count` on */
    size_t count;                  /* MOST_WORDS stands for that many or more */
} Words;

/* Works in place. The caller puts the place before an error. */
bool words_split(char *line, Words *words, Error *error);
