#include "results/formats/pasted.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/limits.h"
#include "base/text.h"

static const double LARGEST_FIGURE = 1e18;

bool pasted_open(PastedTable *table, Source *source, const char *tool, Results *results,
                 Error *error) {
    *results =
        (Results){tool, .sort = SORT_LOCKS, .seed = UNKNOWN_COUNT, .runs = calloc(1, sizeof(Run))};
    results->name = name_from_path(&results->arena, source->path, tool);
    /* An empty list still needs an address to loop over. */
    *table = (PastedTable){source, results, .locks = {calloc(1, sizeof(LockResult)), .capacity = 1},
                           .error = error};
    if (results->runs)
        results->runs[results->run_count++] = run_unknown("base", 1);
    return (results->runs && results->name && table->locks.items) || FAIL_NO_MEMORY(error);
}

void pasted_close(PastedTable *table) {
    names_free(&table->names);
    Run *run = table->results->runs;
    if (!run) {
        free(table->locks.items);
        return;
    }
    run->locks = table->locks.items;
    run->lock_count = table->locks.count;
    run_sort(run);
}

char *pasted_trim(char *text) {
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    text[length] = '\0';
    return text + strspn(text, " \t");
}

/* A web page keeps columns apart with spaces that do not break, and a terminal's log has colours.
 */
static void make_plain(char *line) {
    char *out = line;
    for (const char *in = line; *in;) {
        if (strncmp(in, "\u00a0", 2) == 0) {
            *out++ = ' ';
            in += 2;
        } else if (strncmp(in, "\033[", 2) == 0) {
            in += 2 + strspn(in + 2, "0123456789;");
            in += *in != '\0';
        } else {
            *out++ = *in++;
        }
    }
    *out = '\0';
}

static char *without_quote_marks(char *line) {
    line += strspn(line, " \t");
    while (*line == '>' || (*line == '|' && isblank((unsigned char)line[1])))
        line += 1 + strspn(line + 1, " \t");
    return line;
}

bool pasted_read_lines(PastedTable *table, LineReader *read_line, void *reader) {
    for (char *line; source_read_line(table->source, &line, table->error);) {
        if (!line)
            return true;
        make_plain(line);
        if (!read_line(reader, pasted_trim(without_quote_marks(line))))
            return source_blame(table->source, table->error);
    }
    return false;
}

const char *pasted_keep_name(PastedTable *table, const char *text) {
    const char *problem = name_problem(text, strlen(text));
    const char *name = problem ? NULL : arena_text(&table->results->arena, text, strlen(text));
    if (problem)
        error_set(table->error, ERROR_INPUT, "%s", problem);
    else if (!name)
        (void)FAIL_NO_MEMORY(table->error);
    return name;
}

static bool is_taken(const PastedTable *table, const char *name, const char *suffix) {
    char whole[2 * MAX_NAME_BYTES];
    snprintf(whole, sizeof whole, "%s%s", name, suffix);
    return names_find(&table->names, 0, whole) != NO_NAME;
}

/* The numbers leap after a hundred, so that very many twins take no longer each. */
static const char *unused_name(PastedTable *table, const char *name, const char *suffix,
                               const char *partners) {
    char twin[MAX_NAME_BYTES + 2];
    snprintf(twin, sizeof twin, "%s", name);
    for (size_t number = 2; is_taken(table, twin, suffix) || is_taken(table, twin, partners);
         number += number < 100 ? 1 : table->locks.count)
        snprintf(twin, sizeof twin, "%.200s (%zu)", name, number);
    const char *unused = arena_format(&table->results->arena, "%s%s", twin, suffix);
    return unused && names_add(&table->names, 0, unused) != NO_NAME ? unused : NULL;
}

LockResult *pasted_add_half(PastedTable *table, const char *name, const char *suffix,
                            const char *partners) {
    const char *unused = unused_name(table, name, suffix, partners);
    if (unused && !pasted_keep_name(table, unused))
        return NULL;
    LockResult lock = lock_result_unknown(unused, NULL);
    lock.counters = (Counters){UNKNOWN_COUNT, NAN, NAN, NAN};
    lock.holds = lock.waits = histogram_of_range(NAN, NAN);
    if (unused && ARRAY_PUSH(table->locks, lock))
        return &table->locks.items[table->locks.count - 1];
    (void)FAIL_NO_MEMORY(table->error);
    return NULL;
}

const char *pasted_number(const char *text, double *number) {
    const char *end = parse_number(text, number);
    if (!end || (*end && !isblank((unsigned char)*end)) || fabs(*number) > LARGEST_FIGURE)
        return NULL;
    return end + strspn(end, " \t");
}
