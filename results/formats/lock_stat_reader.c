#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "results/formats/lock_stat.h"

enum { MOST_FIGURES = 12, FIGURES_WITHOUT_MEANS = 10, SHORTEST_ADDRESS = 8 };

static const double LARGEST_FIGURE = 1e18;

typedef struct {
    Results *results;
    size_t figure_count; /* 0 until the version is known */
    ARRAY(LockResult) locks;
    size_t owner;   /* of the sites that follow: the class's first row */
    unsigned rules; /* lines of dashes since that row */
    ARRAY(NamedCounters) waiters;
    ARRAY(NamedAmount) holders;
} Reader;

static char *trim(char *text) {
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    text[length] = '\0';
    return text + strspn(text, " \t");
}

static bool keep_name(Reader *reader, const char *text, const char **name, Error *error) {
    const char *problem = name_problem(text, strlen(text));
    if (problem)
        return FAIL(error, ERROR_INPUT, "%s", problem);
    *name = arena_text(&reader->results->arena, text, strlen(text));
    return *name || FAIL_NO_MEMORY(error);
}

static bool read_version(Reader *reader, const char *version, Error *error) {
    version += strspn(version, " \t");
    reader->figure_count = strcmp(version, "0.4") == 0 ? MOST_FIGURES : FIGURES_WITHOUT_MEANS;
    if (reader->locks.count > 0)
        return FAIL(error, ERROR_INPUT,
                    "a second lock_stat starts here; put each in a file of its own");
    return strcmp(version, "0.3") == 0 || strcmp(version, "0.4") == 0 ||
           FAIL(error, ERROR_INPUT,
                "this smpsim reads versions 0.3 and 0.4 of lock_stat, not \"%.20s\"", version);
}

/* Returns how many there are, or 0 if anything else is among them. */
static size_t read_figures(const char *text, double figures[MOST_FIGURES + 1]) {
    size_t count = 0;
    for (text += strspn(text, " \t"); *text && count <= MOST_FIGURES; text += strspn(text, " \t")) {
        text = parse_number(text, &figures[count]);
        if (!text || (*text && !isblank((unsigned char)*text)) ||
            fabs(figures[count++]) > LARGEST_FIGURE)
            return 0;
    }
    return count;
}

static bool end_class(Reader *reader) {
    if (reader->waiters.count + reader->holders.count == 0)
        return true;
    LockResult *lock = &reader->locks.items[reader->owner];
    lock->sites = reader->waiters.items;
    lock->site_count = reader->waiters.count;
    memset(&reader->waiters, 0, sizeof reader->waiters);
    lock->blocked_by.items = ARENA_NEW(&reader->results->arena, NamedAmount, reader->holders.count);
    for (; lock->blocked_by.items && lock->blocked_by.count < reader->holders.count;
         lock->blocked_by.count++)
        lock->blocked_by.items[lock->blocked_by.count] =
            reader->holders.items[lock->blocked_by.count];
    reader->holders.count = 0;
    return lock->blocked_by.items != NULL;
}

static bool is_readers_row_of(const char *name, const char *writers) {
    size_t length = strlen(name);
    return matches_pattern("*-R", name) && strncmp(name, writers, length - 1) == 0 &&
           strcmp(writers + length - 1, "W") == 0;
}

/* A kernel whose CPUs' clocks differ prints a negative time now and then. */
static double nanoseconds(double microseconds) {
    return round(fmax(microseconds, 0) * 1000);
}

static bool add_row(Reader *reader, const char *name, const double *waits, Error *error) {
    const double *holds = waits + reader->figure_count / 2;
    if (waits[0] < 0 || waits[1] < 0 || holds[0] < 0 || holds[1] < 0)
        return FAIL(error, ERROR_INPUT, "a count is negative");
    LockResult lock = lock_result_unknown(NULL, NULL);
    if (!keep_name(reader, name, &lock.name, error))
        return false;
    lock.counters =
        (Counters){(uint64_t)holds[1], waits[1], nanoseconds(holds[4]), nanoseconds(waits[4])};
    lock.contended_cpu_changes = (uint64_t)waits[0];
    lock.cpu_changes = (uint64_t)holds[0];
    lock.waits = histogram_of_range(nanoseconds(waits[2]), nanoseconds(waits[3]));
    lock.holds = histogram_of_range(nanoseconds(holds[2]), nanoseconds(holds[3]));
    bool continues_class =
        reader->rules == 0 && reader->waiters.count == 0 && reader->locks.count > 0 &&
        is_readers_row_of(name, reader->locks.items[reader->locks.count - 1].name);
    if (!end_class(reader) || !ARRAY_PUSH(reader->locks, lock))
        return FAIL_NO_MEMORY(error);
    reader->owner = reader->locks.count - 1 - continues_class;
    reader->rules = 0;
    return true;
}

/* As in "CLASS  45  [<ffffffff8150ad8e>] unix_create1+0x16e/0x1b0 [module]". */
static char *find_site(char *line, double *contentions) {
    for (char *mark = strstr(line, "[<"); mark; mark = strstr(mark + 1, "[<")) {
        char *digits = mark;
        while (digits > line && isblank((unsigned char)digits[-1]))
            digits--;
        const char *digits_end = digits;
        while (digits > line && isdigit((unsigned char)digits[-1]))
            digits--;
        char *close = strstr(mark, ">]");
        if (close && close - mark >= SHORTEST_ADDRESS && digits_end < mark &&
            parse_number(digits, contentions) == digits_end)
            return *trim(close + 2) ? trim(close + 2) : mark;
    }
    return NULL;
}

static bool add_site(Reader *reader, const char *text, double contentions, Error *error) {
    const char *name;
    if (reader->locks.count == 0)
        return FAIL(error, ERROR_INPUT, "a call site comes before any lock's row");
    if (contentions > LARGEST_FIGURE)
        return FAIL(error, ERROR_INPUT, "a call site's count is over %g", LARGEST_FIGURE);
    if (!keep_name(reader, text, &name, error))
        return false;
    bool is_added = reader->rules < 2
                        ? ARRAY_PUSH(reader->waiters,
                                     (NamedCounters){name, {UNKNOWN_COUNT, contentions, NAN, NAN}})
                        : ARRAY_PUSH(reader->holders, (NamedAmount){name, contentions});
    return is_added || FAIL_NO_MEMORY(error);
}

static bool read_entry(Reader *reader, char *line, Error *error) {
    double figures[MOST_FIGURES + 1];
    char *colon = strrchr(line, ':');
    size_t count = colon ? read_figures(colon + 1, figures) : 0;
    if (colon && count == reader->figure_count) {
        *colon = '\0';
        return add_row(reader, trim(line), figures, error);
    }
    char *site = find_site(line, figures);
    if (site)
        return add_site(reader, site, figures[0], error);
    if (strcasestr(line, "con-bounces"))
        return true;
    if (strcasestr(line, "*WARNING*"))
        return results_warn(reader->results, "The kernel had turned its lock debugging off, so it "
                                             "stopped counting at some point.") ||
               FAIL_NO_MEMORY(error);
    return FAIL(error, ERROR_INPUT,
                "expected a lock's name, a colon and %zu figures, or a call site; was the line cut "
                "or wrapped?",
                reader->figure_count);
}

static bool read_line(Reader *reader, char *line, Error *error) {
    static const char version[] = "lock_stat version";
    line = trim(line);
    if (strncasecmp(line, version, strlen(version)) == 0 && !strchr(line, ':') &&
        !strchr(line, '['))
        return read_version(reader, line + strlen(version), error);
    if (reader->figure_count == 0 && strcasestr(line, "con-bounces"))
        reader->figure_count = strcasestr(line, "-avg") ? MOST_FIGURES : FIGURES_WITHOUT_MEANS;
    reader->rules += *line == '-' && !line[strspn(line, "-")];
    bool is_prompt = *line && strchr("$#", line[strlen(line) - 1]);
    return reader->figure_count == 0 || !line[strspn(line, "-.")] || is_prompt ||
           read_entry(reader, line, error);
}

static bool read_lines(Reader *reader, Source *source, Error *error) {
    for (char *line;;) {
        if (!source_read_line(source, &line, error))
            return false;
        if (!line && reader->figure_count == 0)
            return FAIL(error, ERROR_INPUT, "%s:1: expected the line \"lock_stat version 0.4\"",
                        source->path);
        if (!line)
            return end_class(reader) || FAIL_NO_MEMORY(error);
        if (!read_line(reader, line, error))
            return source_blame(source, error);
    }
}

bool lock_stat_read(Source *source, Results *results, Error *error) {
    *results = (Results){"lock_stat", .sort = SORT_LOCKS, .seed = UNKNOWN_COUNT,
                         .runs = calloc(1, sizeof(Run))};
    results->name = name_from_path(&results->arena, source->path, "lock_stat");
    if (!results->runs || !results->name)
        return FAIL_NO_MEMORY(error);
    Reader reader = {.results = results};
    bool is_read = read_lines(&reader, source, error);
    if (is_read && !reader.locks.items) /* an empty list still needs an address to loop over */
        is_read = (reader.locks.items = calloc(1, sizeof(LockResult))) || FAIL_NO_MEMORY(error);
    free(reader.waiters.items);
    free(reader.holders.items);
    Run *run = &results->runs[results->run_count++];
    *run = run_unknown("base", 1);
    run->locks = reader.locks.items;
    run->lock_count = reader.locks.count;
    run_sort(run);
    return is_read;
}
