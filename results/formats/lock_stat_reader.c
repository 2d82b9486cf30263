#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "results/formats/lock_stat.h"
#include "results/formats/pasted.h"

enum { MOST_FIGURES = 12, FIGURES_WITHOUT_MEANS = 10, SHORTEST_ADDRESS = 8, LONGEST_ENTRY = 1024 };

static const double LARGEST_COUNT = 1e18;

typedef struct {
    PastedTable table;
    size_t figure_count; /* 0 until the version is known */
    size_t owner;        /* of the sites that follow: the class's first row */
    unsigned rules;      /* lines of dashes since that row */
    ARRAY(NamedCounters) waiters;
    ARRAY(NamedAmount) holders;
    char writers_class[LONGEST_ENTRY]; /* as the last row gave it, if that ended in -W */
    char unfinished[LONGEST_ENTRY];    /* the lines before, if this one may continue them */
    bool is_in_signature;
} Reader;

static bool read_version(Reader *reader, const char *version) {
    Error *error = reader->table.error;
    version += strspn(version, " \t");
    reader->figure_count = strcmp(version, "0.4") == 0 ? MOST_FIGURES : FIGURES_WITHOUT_MEANS;
    if (reader->table.locks.count > 0)
        return FAIL(error, ERROR_INPUT,
                    "a second lock_stat starts here; put each in a file of its own");
    return strcmp(version, "0.3") == 0 || strcmp(version, "0.4") == 0 ||
           FAIL(error, ERROR_INPUT,
                "this smpsim reads versions 0.3 and 0.4 of lock_stat, not \"%.20s\"", version);
}

/* Returns how many there are, or 0 if anything else is among them. */
static size_t read_figures(const char *text, double figures[MOST_FIGURES + 1]) {
    size_t count = 0;
    for (text += strspn(text, " \t"); text && *text && count <= MOST_FIGURES; count++)
        text = pasted_number(text, &figures[count]);
    return text ? count : 0;
}

static size_t count_figures(const char *text) {
    double figures[MOST_FIGURES + 1];
    return read_figures(text, figures);
}

static size_t count_figures_of_row(const char *line) {
    const char *colon = strrchr(line, ':');
    return colon ? count_figures(colon + 1) : 0;
}

bool lock_stat_has_row(const char *text) {
    for (size_t length; *text; text += length + (text[length] != '\0')) {
        char line[LONGEST_ENTRY];
        length = strcspn(text, "\r\n");
        snprintf(line, sizeof line, "%.*s", (int)length, text);
        if (count_figures_of_row(line) == MOST_FIGURES)
            return true;
    }
    return false;
}

static bool end_class(Reader *reader) {
    if (reader->waiters.count + reader->holders.count == 0)
        return true;
    LockResult *lock = &reader->table.locks.items[reader->owner];
    lock->sites = reader->waiters.items;
    lock->site_count = reader->waiters.count;
    memset(&reader->waiters, 0, sizeof reader->waiters);
    NamedAmounts *holders = &lock->blocked_by;
    holders->items = ARENA_NEW(&reader->table.results->arena, NamedAmount, reader->holders.count);
    for (; holders->items && holders->count < reader->holders.count; holders->count++)
        holders->items[holders->count] = reader->holders.items[holders->count];
    reader->holders.count = 0;
    return holders->items || FAIL_NO_MEMORY(reader->table.error);
}

/* A kernel whose CPUs' clocks differ prints a negative time now and then. */
static double nanoseconds(double microseconds) {
    return round(fmax(microseconds, 0) * 1000);
}

static void fill_row(LockResult *lock, const double *waits, const double *holds) {
    lock->counters =
        (Counters){(uint64_t)holds[1], waits[1], nanoseconds(holds[4]), nanoseconds(waits[4])};
    lock->contended_cpu_changes = (uint64_t)waits[0];
    lock->cpu_changes = (uint64_t)holds[0];
    lock->waits = histogram_of_range(nanoseconds(waits[2]), nanoseconds(waits[3]));
    lock->holds = histogram_of_range(nanoseconds(holds[2]), nanoseconds(holds[3]));
}

/* Cuts -W or -R off the name, and returns it. */
static const char *split_suffix(char *name) {
    const char *suffix = matches_pattern("*-W", name)   ? "-W"
                         : matches_pattern("*-R", name) ? "-R"
                                                        : "";
    name[strlen(name) - strlen(suffix)] = '\0';
    return suffix;
}

/* The kernel cuts long names and numbers short, so two classes may have one name. A readers' row
 * takes whatever name the writers' row before it was given. */
static bool add_row(Reader *reader, char *name, const double *waits) {
    PastedTable *table = &reader->table;
    const double *holds = waits + reader->figure_count / 2;
    if (waits[0] < 0 || waits[1] < 0 || holds[0] < 0 || holds[1] < 0)
        return FAIL(table->error, ERROR_INPUT, "a count is negative");
    const char *suffix = split_suffix(name);
    bool is_second_half =
        strcmp(suffix, "-R") == 0 && *name && strcmp(name, reader->writers_class) == 0;
    bool shares_sites = is_second_half && reader->rules == 0 && reader->waiters.count == 0;
    snprintf(reader->writers_class, LONGEST_ENTRY, "%s", strcmp(suffix, "-W") == 0 ? name : "");
    char given[LONGEST_ENTRY];
    if (is_second_half) {
        snprintf(given, sizeof given, "%s", table->locks.items[table->locks.count - 1].name);
        split_suffix(name = given);
    }
    LockResult *lock =
        end_class(reader)
            ? pasted_add_half(table, name, suffix, strcmp(suffix, "-W") == 0 ? "-R" : suffix)
            : NULL;
    if (!lock)
        return false;
    fill_row(lock, waits, holds);
    reader->owner = table->locks.count - 1 - shares_sites;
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
            return *pasted_trim(close + 2) ? pasted_trim(close + 2) : mark;
    }
    return NULL;
}

static bool add_site(Reader *reader, const char *text, double contentions) {
    Error *error = reader->table.error;
    if (reader->table.locks.count == 0)
        return FAIL(error, ERROR_INPUT, "a call site comes before any lock's row");
    if (contentions > LARGEST_COUNT)
        return FAIL(error, ERROR_INPUT, "a call site's count is over %g", LARGEST_COUNT);
    const char *name = pasted_keep_name(&reader->table, text);
    if (!name)
        return false;
    bool is_added = reader->rules < 2
                        ? ARRAY_PUSH(reader->waiters,
                                     (NamedCounters){name, {UNKNOWN_COUNT, contentions, NAN, NAN}})
                        : ARRAY_PUSH(reader->holders, (NamedAmount){name, contentions});
    return is_added || FAIL_NO_MEMORY(error);
}

static bool refuse_row(const Reader *reader, const char *text) {
    return FAIL(reader->table.error, ERROR_INPUT,
                "expected a lock's name, a colon and %zu figures, not \"%.60s%s\"; was the row cut "
                "short or changed?",
                reader->figure_count, text, strlen(text) > 60 ? "..." : "");
}

/* Words among which a row's figures cannot be hiding. */
static bool is_prose(const char *line) {
    size_t numbers = 0;
    size_t words = 0;
    for (; *(line += strspn(line, " \t")); words++) {
        size_t length = strcspn(line, " \t");
        numbers +=
            strspn(line, "0123456789.,-") >= length && isdigit((unsigned char)line[length - 1]);
        line += length;
    }
    return numbers < 4 || 2 * numbers < words;
}

/* What was left unfinished is not continued. It may only have been prose. */
static bool drop_unfinished(Reader *reader) {
    const char *text = reader->unfinished;
    if (count_figures_of_row(text) > 1 || !is_prose(text))
        return refuse_row(reader, text);
    *reader->unfinished = '\0';
    return true;
}

/* A mail program breaks a row among its figures, and a site before its address. */
static bool join_to_unfinished(Reader *reader, const char *line) {
    bool continues = count_figures(line) > 0 || strncmp(line, "[<", 2) == 0;
    if (!continues && !drop_unfinished(reader))
        return false;
    size_t length = strlen(reader->unfinished);
    int added = snprintf(reader->unfinished + length, LONGEST_ENTRY - length, " %s", line);
    if (length + (size_t)added < LONGEST_ENTRY)
        return true;
    *reader->unfinished = '\0';
    return (is_prose(line) && count_figures_of_row(line) < 2) || refuse_row(reader, line);
}

static bool read_entry(Reader *reader, const char *line) {
    if (!join_to_unfinished(reader, line))
        return false;
    double figures[MOST_FIGURES + 1];
    char *entry = reader->unfinished;
    char *colon = strrchr(entry, ':');
    size_t count = colon ? read_figures(colon + 1, figures) : 0;
    char *site = count == reader->figure_count ? NULL : find_site(entry, figures);
    if (!site && (!colon || count < reader->figure_count))
        return is_prose(entry) || count > 0 || refuse_row(reader, line);
    if (!site && count > reader->figure_count)
        return refuse_row(reader, line);
    if (!site)
        *colon = '\0';
    bool is_added =
        site ? add_site(reader, site, figures[0]) : add_row(reader, pasted_trim(entry), figures);
    *entry = '\0';
    return is_added;
}

/* Without its first line, the heading or a whole row tells the version. */
static void guess_version(Reader *reader, const char *line) {
    if (reader->table.locks.count > 0)
        return;
    if (strcasestr(line, "time-avg") ||
        (reader->figure_count == 0 && count_figures_of_row(line) == MOST_FIGURES))
        reader->figure_count = MOST_FIGURES;
    else if (reader->figure_count == 0 && strcasestr(line, "con-bounces"))
        reader->figure_count = FIGURES_WITHOUT_MEANS;
}

static bool read_line(void *context, char *line) {
    static const char version[] = "lock_stat version";
    Reader *reader = context;
    if (strncasecmp(line, version, strlen(version)) == 0 && !strchr(line, ':') &&
        !strchr(line, '['))
        return read_version(reader, line + strlen(version));
    guess_version(reader, line);
    reader->is_in_signature =
        strcmp(line, "--") == 0 ||
        (reader->is_in_signature && count_figures_of_row(line) < FIGURES_WITHOUT_MEANS / 2);
    if (reader->figure_count == 0 || reader->is_in_signature || !*line)
        return true;
    if (strstr(line, "*WARNING*"))
        return results_warn(reader->table.results, "The kernel had turned its lock debugging off, "
                                                   "so it stopped counting at some point.") ||
               FAIL_NO_MEMORY(reader->table.error);
    reader->rules += !line[strspn(line, "-")];
    return read_entry(reader, line);
}

static bool read_all(Reader *reader) {
    PastedTable *table = &reader->table;
    if (!pasted_read_lines(table, read_line, reader))
        return false;
    if (reader->figure_count == 0)
        return FAIL(table->error, ERROR_INPUT, "%s:1: expected the line \"lock_stat version 0.4\"",
                    table->source->path);
    return (drop_unfinished(reader) || source_blame(table->source, table->error)) &&
           end_class(reader);
}

bool lock_stat_read(Source *source, Results *results, Error *error) {
    Reader reader = {0};
    bool is_read =
        pasted_open(&reader.table, source, "lock_stat", results, error) && read_all(&reader);
    free(reader.waiters.items);
    free(reader.holders.items);
    pasted_close(&reader.table);
    return is_read;
}
