/* The one table of options. docs/architecture.md has the recipe for a new one. */
#pragma once

#include "cli/options.h"

typedef enum {
    TAKES_NOTHING,
    TAKES_TEXT,
    TAKES_TEXTS,
    TAKES_COUNT,
    TAKES_RATIO,
    TAKES_TIME,
    TAKES_SHOW
} Takes;

/* An option that means different things to different commands has a row for each meaning. */
typedef struct {
    const char *name;
    Takes takes;
    size_t offset;     /* of its member of Options */
    unsigned commands; /* that take it */
    const char *value; /* what the help calls it; NULL if it has none */
    const char *help;
    double limit;        /* a count's largest, or a time's shortest in nanoseconds */
    const char *implied; /* the value of one that is given without */
    char letter;
    const char *stem; /* an abbreviation that stays its own, though other names start with it */
} Option;

enum { MOST_OPTIONS = 96 };

extern const Option ALL_OPTIONS[];
extern const size_t OPTION_COUNT;
