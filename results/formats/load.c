#include "results/formats/load.h"

#include <string.h>

#include "results/formats/json.h"
#include "results/formats/lock_stat.h"
#include "results/formats/mutrace.h"
#include "results/formats/perf_lock.h"

typedef bool ResultsReader(Source *source, Results *results, Error *error);

/* Another tool's table may come with any text in front. NULL if the source is none of these. */
static ResultsReader *reader_for(const Source *source) {
    const char *start = source->next + strspn(source->next, " \t\r\n");
    const char *version = strcasestr(start, "lock_stat version");
    if (*start == '{')
        return json_read;
    if (version == start)
        return lock_stat_read;
    if (strcasestr(start, "smpsim-trace") || strcasestr(start, "smpsim-instructions"))
        return NULL;
    if (version || strcasestr(start, "con-bounces") || lock_stat_has_row(start))
        return lock_stat_read;
    if (mutrace_has_heading(start))
        return mutrace_read;
    return perf_lock_has_heading(start) ? perf_lock_read : NULL;
}

bool results_are_recognized(const Source *source) {
    return reader_for(source) != NULL;
}

bool results_read(Source *source, Results *results, Error *error) {
    *results = (Results){0};
    ResultsReader *read = reader_for(source);
    return read ? read(source, results, error)
                : FAIL(error, ERROR_INPUT, "%s:1: %s; expected " RESULTS_FORMATS, source->path,
                       source->next == source->end ? "the file is empty" : "these are not results");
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
