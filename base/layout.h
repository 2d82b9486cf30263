/* Fitting numbers and users' text to an 80-column screen. Control characters are shown as `?`. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum { SCREEN_COLUMNS = 80 };

typedef struct {
    char text[32];
} Figure;

/* At least three significant digits, in at most `width` columns, which must be 6 or more. */
Figure figure(double number, int width);

/* In the largest unit that leaves it 1 or more, as "250 ns" or "1.20 h". */
Figure duration(double nanoseconds);

/* A share of 1 as "42%" or "0.3%". */
Figure percentage(double share);

/* Pads a name to a column. A longer one gets lines to itself, and the row goes on below it. */
void put_name(FILE *out, int indent, const char *name, int width);

/* Pads a text to a width, or cuts it there. */
void put_in_column(FILE *out, const char *text, int width);

/* The line has got as far as `column`, and what does not fit goes on from there in the next. */
void put_rest_of_line(FILE *out, const char *text, int column);

void put_printable(FILE *out, const char *text);
void put_printable_part(FILE *out, const char *text, const char *end);

typedef enum { STYLE_PLAIN = 0, STYLE_BOLD = 1, STYLE_WARNING = 33, STYLE_BAR = 36 } Style;

/* Does nothing unless the stream is a terminal that wants colour. */
void put_style(FILE *out, Style style);

/* A line in bold. */
void put_title(FILE *out, const char *title);

void put_bar(FILE *out, double share, int width);

/* Wraps at spaces, and ends the line. */
void put_paragraph(FILE *out, const char *text);

/* Likewise, for a line that has got as far as the indent. */
void put_hanging_paragraph(FILE *out, const char *text, int indent);

/* Text that is built up by printing. */
typedef struct {
    FILE *out;
    char *text;
    size_t length;
} Prose;

bool prose_open(Prose *prose);

/* The caller frees the text. NULL if memory ran out. */
char *prose_close(Prose *prose);

static inline const char *plural(double count) {
    return count == 1 ? "" : "s";
}
