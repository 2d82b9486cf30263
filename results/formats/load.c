#include "results/formats/load.h"

#include <string.h>

#include "results/formats/json.h"
#include "results/formats/lock_stat.h"

static bool is_json(const Source *source) {
    return source->next[strspn(source->next, " \t\r\n")] == '{';
}

/* An excerpt of lock_stat may come with a shell's prompt in front, or without its first line. */
static bool is_lock_stat(const Source *source) {
    const char *start = source->next + strspn(source->next, " \t\r\n");
    const char *version = strcasestr(start, "lock_stat version");
    const char *heading = strcasestr(start, "con-bounces");
    bool has_trace_header =
        strcasestr(start, "smpsim-trace") || strcasestr(start, "smpsim-instructions");
    return has_trace_header ? version == start : version || heading;
}

bool results_are_recognized(const Source *source) {
    return is_json(source) || is_lock_stat(source);
}

bool results_read(Source *source, Results *results, Error *error) {
    *results = (Results){0};
    if (!results_are_recognized(source))
        return FAIL(error, ERROR_INPUT,
                    "%s:1: %s; expected JSON results, as -o FILE.json writes, or lock_stat",
                    source->path,
                    source->next == source->end ? "the file is empty" : "these are not results");
    return (is_json(source) ? json_read : lock_stat_read)(source, results, error);
}

bool results_load(const char *path, Results *results, Error *error) {
    Source source;
    *results = (Results){0};
    if (!source_open(&source, path, error))
        return false;
    bool is_read = results_read(&source, results, error);
    source_close(&source);
    return is_read;
}
