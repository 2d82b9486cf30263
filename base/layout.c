#include "base/layout.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/text.h"

static Figure with_commas(double number) {
    Figure digits;
    Figure grouped = {{0}};
    int length = snprintf(digits.text, sizeof digits.text, "%.0f", number);
    for (int from = 0, to = 0; from < length; from++) {
        if (from > 0 && (length - from) % 3 == 0)
            grouped.text[to++] = ',';
        grouped.text[to++] = digits.text[from];
    }
    return grouped;
}

Figure figure(double number, int width) {
    Figure result = {"-"};
    if (!isfinite(number))
        return result;
    if (number < 0) {
        snprintf(result.text, sizeof result.text, "-%.30s", figure(-number, width - 1).text);
        return result;
    }
    if (number < 1e15 && (number >= 99.95 || number == floor(number)))
        result = with_commas(fabs(number));
    else
        snprintf(result.text, sizeof result.text, "%#.3g", number);
    for (int digits = 2; digits >= 0 && (int)strlen(result.text) > width; digits--)
        snprintf(result.text, sizeof result.text, "%.*e", digits, number);
    return result;
}

Figure duration(double nanoseconds) {
    static const struct {
        const char *name;
        double size;
    } units[] = {{"h", 3600e9}, {"min", 60e9}, {"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"ns", 1}};
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && nanoseconds < units[unit].size)
        unit++;
    Figure result = {"-"};
    if (isfinite(nanoseconds))
        snprintf(result.text, sizeof result.text, "%.20s %s",
                 figure(nanoseconds / units[unit].size, 7).text, units[unit].name);
    return result;
}

Figure percentage(double share) {
    Figure result = {"-"};
    if (fabs(share) < 1e20)
        snprintf(result.text, sizeof result.text, "%.*f%%", share > 0 && share < 0.0995 ? 1 : 0,
                 100 * share);
    return result;
}

/* wcwidth would make the output depend on the locale. This errs on the wide side. */
static int columns_of(uint32_t character) {
    return character < 0x1100 || (character >= 0x1200 && character < 0x2300) ? 1 : 2;
}

static bool is_control(uint32_t character) {
    return character < ' ' || (character >= 0x7f && character < 0xa0);
}

/* Takes characters from `*text`, up to `end` or until `room` is full, and returns their columns.
 * Writes them unless `out` is NULL. */
static int take(FILE *out, const char **text, const char *end, int room) {
    int used = 0;
    while (*text < end) {
        uint32_t character;
        size_t length = utf8_decode(*text, &character);
        bool is_shown = length > 0 && !is_control(character);
        int columns = is_shown ? columns_of(character) : 1;
        if (used + columns > room)
            break;
        if (out)
            fwrite(is_shown ? *text : "?", 1, is_shown ? length : 1, out);
        used += columns;
        *text += length > 0 ? length : 1;
    }
    return used;
}

static int width_of(const char *text, const char *end) {
    return take(NULL, &text, end, INT32_MAX - 2);
}

/* Writes lines of up to `room` columns, each but the first after an indent. Returns the last's
 * columns. */
static int put_folded(FILE *out, const char *text, int room, int indent) {
    const char *end = text + strlen(text);
    int used = take(out, &text, end, room);
    while (text < end) {
        fprintf(out, "\n%*s", indent, "");
        used = take(out, &text, end, room);
    }
    return used;
}

void put_name(FILE *out, int indent, const char *name, int width) {
    fprintf(out, "%*s", indent, "");
    int used = indent + put_folded(out, name, SCREEN_COLUMNS - indent, indent);
    if (used > width)
        fprintf(out, "\n%*s", width, "");
    else
        fprintf(out, "%*s", width - used, "");
}

void put_rest_of_line(FILE *out, const char *text, int column) {
    put_folded(out, text, SCREEN_COLUMNS - column, column);
}

void put_in_column(FILE *out, const char *text, int width) {
    fprintf(out, "%*s", width - take(out, &text, text + strlen(text), width), "");
}

void put_printable_part(FILE *out, const char *text, const char *end) {
    take(out, &text, end, INT32_MAX - 2);
}

void put_printable(FILE *out, const char *text) {
    put_printable_part(out, text, text + strlen(text));
}

void put_style(FILE *out, Style style) {
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    if (!(refusal && *refusal) && !(terminal && strcmp(terminal, "dumb") == 0) &&
        isatty(fileno(out)))
        fprintf(out, "\033[%dm", style);
}

void put_title(FILE *out, const char *title) {
    put_style(out, STYLE_BOLD);
    fputs(title, out);
    put_style(out, STYLE_PLAIN);
    fputc('\n', out);
}

void put_bar(FILE *out, double share, int width) {
    put_style(out, STYLE_BAR);
    for (long i = share > 0 ? lround(fmin(share, 1) * width) : 0; i > 0; i--, width--)
        fputc('#', out);
    put_style(out, STYLE_PLAIN);
    fprintf(out, "%*s", width, "");
}

bool prose_open(Prose *prose) {
    *prose = (Prose){0};
    prose->out = open_memstream(&prose->text, &prose->length);
    return prose->out != NULL;
}

char *prose_close(Prose *prose) {
    bool is_whole = !ferror(prose->out);
    if (fclose(prose->out) == 0 && is_whole)
        return prose->text;
    free(prose->text);
    return NULL;
}

void put_paragraph(FILE *out, const char *text) {
    put_hanging_paragraph(out, text, 0);
}

void put_hanging_paragraph(FILE *out, const char *text, int indent) {
    int room = SCREEN_COLUMNS - indent;
    int used = 0;
    while (*text) {
        const char *end = text + strcspn(text, " ");
        if (used > 0) {
            bool fits = used + 1 + width_of(text, end) <= room;
            fprintf(out, "%c%*s", fits ? ' ' : '\n', fits ? 0 : indent, "");
            used = fits ? used + 1 : 0;
        }
        used += take(out, &text, end, room - used);
        text += strspn(text, " ");
    }
    fputc('\n', out);
}
