#include "report/report.h"

#include <string.h>

#include "base/text.h"
#include "results/formats/json.h"
#include "results/formats/lock_stat.h"

bool report_as_json(FILE *out, const Results *results, Show show) {
    (void)show;
    return json_write(out, results);
}

bool report_as_lock_stat(FILE *out, const Results *results, Show show) {
    (void)show;
    lock_stat_write(out, results);
    return true;
}

static const Format FORMATS[] = {
    {"table", ".txt", table_write},
    {"json", ".json", report_as_json},
    {"csv", ".csv", csv_write},
    {"html", ".html", html_write},
    {"lock_stat", ".lock_stat", report_as_lock_stat},
};

const Format *format_named(const char *name, Error *error) {
    Spelling spelling = {.word = name};
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        if (strcasecmp(name, FORMATS[i].name) == 0)
            return &FORMATS[i];
        spelling_offer(&spelling, FORMATS[i].name);
    }
    error_set(error, ERROR_INPUT, "\"%s\" is not a format", name);
    spelling_advise(&spelling, error);
    return NULL;
}

const Format *format_of_path(const char *path) {
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(FORMATS); i++)
        if (strcasecmp(extension, FORMATS[i].extension) == 0)
            return &FORMATS[i];
    return NULL;
}

bool show_named(const char *name, Show *show, Error *error) {
    static const char *const names[] = {"summary",   "locks",  "sites",       "histograms",
                                        "intervals", "advice", "explanation", "curve",
                                        "answer",    NULL};
    for (*show = 0; names[*show]; ++*show)
        if (strcasecmp(name, names[*show]) == 0)
            return true;
    error_set(error, ERROR_INPUT, "\"%s\" is not something to show", name);
    advise_from_list(error, name, names);
    return false;
}
