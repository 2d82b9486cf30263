/* Results as text, in each format. */
#pragma once

#include <stdio.h>

#include "results/results.h"

/* What the rows of a table or a CSV file are. JSON always holds everything. */
typedef enum {
    SHOW_SUMMARY,
    SHOW_LOCKS,
    SHOW_SITES,
    SHOW_HISTOGRAMS,
    SHOW_INTERVALS,
    SHOW_ADVICE,
    SHOW_FINDINGS,
    SHOW_CURVE, /* the summary, where that is not the default */
    SHOW_ANSWER /* one screen */
} Show;

/* Returns false if memory runs out. Write errors are left on the stream. */
typedef bool ReportWriter(FILE *out, const Results *results, Show show);

ReportWriter table_write, csv_write, html_write, report_as_json, report_as_lock_stat;

typedef struct {
    const char *name, *extension;
    ReportWriter *write;
} Format;

/* The caller puts the place before an error. */
const Format *format_named(const char *name, Error *error);
bool show_named(const char *name, Show *show, Error *error);

/* The format that a file's extension implies, or NULL. */
const Format *format_of_path(const char *path);
