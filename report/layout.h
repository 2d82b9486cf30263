/* Fitting numbers and users' text to an 80-column screen. Control characters are shown as `?`. */
#pragma once

#include <stdio.h>

enum { SCREEN_COLUMNS = 80 };

typedef struct {
    char text[32];
} Figure;

/* At least three significant digits, in at most `width` columns, which must be 6 or more. */
Figure figure(double number, int width);

/* A share of 1 as "42%" or "0.3%". */
Figure percentage(double share);

/* Pads a name to a column. A longer one gets the line to itself, and the row goes on below it. */
void put_name(FILE *out, int indent, const char *name, int width);

void put_bar(FILE *out, double share, int width);

/* Wraps at spaces, and ends the line. */
void put_paragraph(FILE *out, const char *text);

static inline const char *plural(double count) {
    return count == 1 ? "" : "s";
}
