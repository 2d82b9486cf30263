#include "results/formats/perf_lock.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "results/formats/pasted.h"

typedef enum { CONTENDED, TOTAL_WAIT, MAX_WAIT, MIN_WAIT, MEAN_WAIT, COLUMN_COUNT } Column;

static const char *const TITLES[COLUMN_COUNT] = {"contended", "total wait", "max wait", "min wait",
                                                 "avg wait"};

typedef struct {
    Column columns[COLUMN_COUNT]; /* -F chooses them, and their order */
    size_t count;
    char separator; /* that -x gave, or 0. Times are then bare nanoseconds */
} Heading;

typedef struct {
    PastedTable table;
    Heading heading; /* it has no columns until it is met */
    bool is_by_lock;
} PerfLockReader;

bool perf_lock_has_heading(const char *text) {
    return strcasestr(text, "contended") && strcasestr(text, "wait") &&
           (strcasestr(text, "total") || strcasestr(text, "avg"));
}

static Column column_titled(const char *text) {
    Column column = CONTENDED;
    while (column < COLUMN_COUNT && strncasecmp(text, TITLES[column], strlen(TITLES[column])) != 0)
        column++;
    return column;
}

/* Returns where the titles of figures end. */
static const char *read_titles(Heading *heading, const char *text) {
    static const char opening[] = "# output: ";
    text += strncmp(text, opening, strlen(opening)) == 0 ? strlen(opening) : 0;
    for (Column column;
         heading->count < COLUMN_COUNT && (column = column_titled(text)) < COLUMN_COUNT;) {
        heading->columns[heading->count++] = column;
        text += strlen(TITLES[column]);
        if (ispunct((unsigned char)*text))
            heading->separator = *text++;
        text += strspn(text, " \t");
    }
    return text;
}

static bool take_heading(PerfLockReader *reader, Heading heading, const char *rest) {
    reader->heading = heading;
    Error *error = reader->table.error;
    if (reader->table.locks.count > 0)
        return FAIL(error, ERROR_INPUT,
                    "a second table starts here; put each in a file of its own");
    reader->is_by_lock = strncasecmp(rest, "address", strlen("address")) == 0;
    return reader->is_by_lock || strncasecmp(rest, "type", strlen("type")) == 0 ||
           FAIL(error, ERROR_INPUT,
                "these rows are by \"%.20s\", and smpsim needs them by caller or by lock; run perf "
                "lock contention without -t, -o or --lock-cgroup",
                rest);
}

static const char *read_time(const char *text, double *nanoseconds) {
    static const struct {
        const char *name;
        double nanoseconds;
    } units[] = {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}};
    text = pasted_number(text, nanoseconds);
    size_t length = text ? strcspn(text, " \t") : 0;
    for (size_t i = 0; text && i < COUNT_OF(units); i++) {
        if (length == strlen(units[i].name) && strncasecmp(text, units[i].name, length) == 0) {
            *nanoseconds = round(*nanoseconds * units[i].nanoseconds);
            return text + length + strspn(text + length, " \t");
        }
    }
    return NULL;
}

/* Cuts the type off what follows a lock's address. It is a field of its own, or else in brackets;
 * and perhaps there is none. */
static const char *cut_type(const Heading *heading, char *text) {
    bool is_bracketed = !heading->separator && matches_pattern("*(*)", text);
    char *mark = heading->separator ? strrchr(text, heading->separator)
                 : is_bracketed     ? strrchr(text, '(')
                                    : NULL;
    if (!mark)
        return NULL;
    if (is_bracketed)
        text[strlen(text) - 1] = '\0';
    *mark = '\0';
    return pasted_trim(mark + 1);
}

/* By caller, a row ends with a type and a routine. By lock, it ends with an address, perhaps a
 * symbol, and perhaps a type. */
static LockResult *add_named_lock(PerfLockReader *reader, char *text) {
    const char separator[] = {reader->heading.separator, '\0'};
    const char *first = pasted_trim(strsep(&text, *separator ? separator : " \t"));
    const char *type = !reader->is_by_lock ? first : text ? cut_type(&reader->heading, text) : NULL;
    const char *last = text ? pasted_trim(text) : "";
    const char *name = *last || !reader->is_by_lock ? last : first;
    LockResult *lock = pasted_add_lock(&reader->table, name);
    if (!lock || !type || !*type)
        return lock;
    lock->kind = pasted_keep_name(&reader->table, type);
    return lock->kind ? lock : NULL;
}

/* Those that end the figures become blanks. The rest still part the names. Returns whether there is
 * one after each figure. */
static bool replace_separators(char *line, const Heading *heading) {
    char *mark = line;
    for (size_t i = 0; heading->separator && i < heading->count; i++) {
        if (!(mark = strchr(mark, heading->separator)))
            return false;
        *mark = ' ';
    }
    return heading->separator;
}

static bool read_row(PerfLockReader *reader, char *line) {
    double figures[COLUMN_COUNT] = {NAN, NAN, NAN, NAN, NAN};
    const char *text = line;
    for (size_t i = 0; i < reader->heading.count; i++) {
        Column column = reader->heading.columns[i];
        const char *next =
            (column == CONTENDED || reader->heading.separator ? pasted_number
                                                              : read_time)(text, &figures[column]);
        if (!next || figures[column] < 0)
            return FAIL(reader->table.error, ERROR_INPUT,
                        "%s: expected %s, not \"%.20s\"; was the row cut short or changed?",
                        TITLES[column], column == CONTENDED ? "a count" : "a time like 1.30 ms",
                        text);
        text = next;
    }
    LockResult *lock = add_named_lock(reader, line + (text - line));
    if (!lock)
        return false;
    lock->counters.contentions = figures[CONTENDED];
    lock->counters.wait_total =
        isnan(figures[TOTAL_WAIT]) ? figures[CONTENDED] * figures[MEAN_WAIT] : figures[TOTAL_WAIT];
    lock->waits = histogram_of_range(figures[MIN_WAIT], figures[MAX_WAIT]);
    return true;
}

/* It opens with two numbers, or has a time as its first or second figure. The stacks of -v have one
 * address. */
static bool is_row(const char *line) {
    const char *rest = line + strcspn(line, " \t");
    if (read_time(rest + strspn(rest, " \t"), &(double){0}))
        return true;
    const char *second = line + strspn(line, "0123456789.,");
    second += isblank((unsigned char)*second) ? strspn(second, " \t") : strlen(second);
    return isdigit((unsigned char)*line) &&
           (isdigit((unsigned char)*second) || read_time(line, &(double){0}));
}

static bool read_line(void *context, char *line) {
    PerfLockReader *reader = context;
    Heading heading = {0};
    const char *rest = read_titles(&heading, line);
    if (heading.count > 1)
        return take_heading(reader, heading, rest);
    bool has_figures = replace_separators(line, &reader->heading) || is_row(line);
    return reader->heading.count == 0 || !has_figures || read_row(reader, line);
}

bool perf_lock_read(Source *source, Results *results, Error *error) {
    PerfLockReader reader = {0};
    bool is_read = pasted_open(&reader.table, source, PERF_SOURCE, results, error) &&
                   pasted_read_lines(&reader.table, read_line, &reader) &&
                   (reader.heading.count > 0 ||
                    FAIL(error, ERROR_INPUT,
                         "%s:1: expected the heading of perf lock contention, on a line of its own",
                         source->path));
    pasted_close(&reader.table);
    return is_read;
}
