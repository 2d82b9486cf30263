#include "results/formats/mutrace.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/limits.h"
#include "base/text.h"
#include "results/formats/pasted.h"

enum { MOST_COLUMNS = 16 };

static const double NS_PER_MS = 1e6;

typedef enum { LOCKED, CONTENDED, HELD, LONGEST_HOLD, WAITED, LONGEST_WAIT, IGNORED } MutraceColumn;

/* Its releases differ in which columns they have, and in their order. */
static const struct {
    const char *title;
    MutraceColumn column;
} TITLES[] = {{"Locked", LOCKED},
              {"Cont.", CONTENDED},
              {"tot.Time[ms]", HELD},
              {"tot.Cont[ms]", WAITED},
              {"max.Time[ms]", LONGEST_HOLD},
              {"cont.Time[ms]", WAITED},
              {"max.Cont[ms]", LONGEST_WAIT}};

typedef struct {
    PastedTable table;
    MutraceColumn columns[MOST_COLUMNS]; /* after the mutex's number */
    size_t column_count;                 /* 0 before the heading */
} MutraceReader;

bool mutrace_has_heading(const char *text) {
    return strcasestr(text, "tot.Time[ms]") || strcasestr(text, "mutrace: No mutex contended");
}

static MutraceColumn column_titled(const char *title) {
    for (size_t i = 0; i < COUNT_OF(TITLES); i++)
        if (strcasecmp(title, TITLES[i].title) == 0)
            return TITLES[i].column;
    return IGNORED;
}

static bool read_heading(MutraceReader *reader, char *titles) {
    if (reader->column_count > 0)
        return FAIL(reader->table.error, ERROR_INPUT,
                    "a second report starts here; put each in a file of its own");
    for (const char *title;
         reader->column_count < MOST_COLUMNS && (title = strsep(&titles, " \t"));)
        if (*title && strcasecmp(title, "Flags") != 0 && strcasecmp(title, "Type") != 0)
            reader->columns[reader->column_count++] = column_titled(title);
    return true;
}

static bool read_row(MutraceReader *reader, double number, const char *text) {
    double figures[IGNORED + 1] = {NAN, NAN, NAN, NAN, NAN, NAN};
    for (size_t i = 0; i < reader->column_count; i++) {
        const char *next = pasted_number(text, &figures[reader->columns[i]]);
        if (!next || figures[reader->columns[i]] < 0)
            return FAIL(
                reader->table.error, ERROR_INPUT,
                "expected %zu figures after the mutex's number, but found \"%.20s\"; was the "
                "row cut short or changed?",
                reader->column_count, text);
        text = next;
    }
    char name[48];
    snprintf(name, sizeof name, "Mutex #%.0f", number);
    LockResult *lock = pasted_add_lock(&reader->table, name);
    if (!lock)
        return false;
    lock->counters = (Counters){isnan(figures[LOCKED]) ? UNKNOWN_COUNT : (uint64_t)figures[LOCKED],
                                figures[CONTENDED], round(figures[HELD] * NS_PER_MS),
                                round(figures[WAITED] * NS_PER_MS)};
    lock->holds = histogram_of_range(NAN, round(figures[LONGEST_HOLD] * NS_PER_MS));
    lock->waits = histogram_of_range(NAN, round(figures[LONGEST_WAIT] * NS_PER_MS));
    return true;
}

/* Whether the words are in the line, with a number above 0 after them. */
static bool read_number_after(const char *line, const char *words, double *number) {
    const char *found = strcasestr(line, words);
    return found && pasted_number(found + strlen(words), number) && *number > 0;
}

static bool read_line(void *context, char *line) {
    MutraceReader *reader = context;
    Run *run = reader->table.results->runs;
    double number;
    if (strcasestr(line, "tot.Time[ms]") && strchr(line, '#'))
        return read_heading(reader, strchr(line, '#') + 1);
    if (read_number_after(line, "Total runtime is ", &number))
        run->elapsed = round(number * NS_PER_MS);
    if (read_number_after(line, "Results for SMP with ", &number) && number <= MAX_CPUS)
        run->cpus = (uint32_t)number;
    const char *figures = pasted_number(line, &number);
    return reader->column_count == 0 || !figures || !isdigit((unsigned char)*figures) ||
           read_row(reader, number, figures);
}

bool mutrace_read(Source *source, Results *results, Error *error) {
    MutraceReader reader = {0};
    bool is_read = pasted_open(&reader.table, source, "mutrace", results, error) &&
                   pasted_read_lines(&reader.table, read_line, &reader);
    pasted_close(&reader.table);
    return is_read;
}
