/* Results as CSV (RFC 4180): one header, then rows that each carry their run's identity. */
#include <math.h>
#include <string.h>

#include "report/report.h"
#include "results/fields.h"

/* A spreadsheet would run a cell that starts like a formula, so it gets a leading apostrophe. */
static void put_text(FILE *out, const char *text) {
    bool is_formula = text[0] && strchr("=+-@\t\r", text[0]);
    bool is_quoted = is_formula || strpbrk(text, ",\"\r\n#' ");
    fputs(is_formula ? "\"'" : is_quoted ? "\"" : "", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputs(is_quoted ? "\"" : "", out);
}

typedef struct {
    FILE *out;
    bool has_cells; /* in the current row */
} Sheet;

static void start_cell(Sheet *sheet) {
    fputs(sheet->has_cells ? "," : "", sheet->out);
    sheet->has_cells = true;
}

static void end_row(Sheet *sheet) {
    fputc('\n', sheet->out);
    sheet->has_cells = false;
}

static void add_text(Sheet *sheet, const char *text) {
    start_cell(sheet);
    put_text(sheet->out, text ? text : "");
}

static void add_number(Sheet *sheet, double number) {
    start_cell(sheet);
    if (isfinite(number))
        fprintf(sheet->out, "%.15g", number);
}

static void add_titles(Sheet *sheet, const char *titles) {
    start_cell(sheet);
    fputs(titles, sheet->out);
}

static const char *const PERCENTILE_COLUMNS[] = {"p50", "p99", "max"};

static size_t column_count(const ResultField *field) {
    return !field->column ? 0 : field->type == RESULT_HISTOGRAM ? COUNT_OF(PERCENTILE_COLUMNS) : 1;
}

static void add_columns(Sheet *sheet, ResultFields fields) {
    FOR_EACH_FIELD (field, fields) {
        for (size_t i = 0; i < column_count(field); i++) {
            add_titles(sheet, field->column);
            if (field->type == RESULT_HISTOGRAM)
                fprintf(sheet->out, "_%s", PERCENTILE_COLUMNS[i]);
        }
    }
}

static void add_value(Sheet *sheet, const ResultField *field, const void *owner,
                      uint64_t transactions) {
    const void *value = field_in(field, owner);
    switch (field->type) {
    case RESULT_COUNT:
    case RESULT_SIZE:
    case RESULT_AMOUNT:
    case RESULT_NUMBER:
        add_number(sheet, field_as_number(field, owner) /
                              (field->is_per_transaction ? count_as_number(transactions) : 1));
        break;
    case RESULT_NAME:
    case RESULT_TEXT:
        add_text(sheet, *(const char *const *)value);
        break;
    case RESULT_FLAG:
        add_text(sheet, *(const bool *)value ? "TRUE" : "FALSE");
        break;
    case RESULT_HISTOGRAM:
        add_number(sheet, histogram_quantile(value, 0.5));
        add_number(sheet, histogram_quantile(value, 0.99));
        add_number(sheet, histogram_max(value));
        break;
    }
}

/* With no owner, the cells are empty. */
static void add_values(Sheet *sheet, ResultFields fields, const void *owner,
                       uint64_t transactions) {
    FOR_EACH_FIELD (field, fields) {
        for (size_t i = 0; !owner && i < column_count(field); i++)
            start_cell(sheet);
        if (owner && field->column)
            add_value(sheet, field, owner, transactions);
    }
}

static void write_lock(Sheet *sheet, const Results *results, const Run *run,
                       const LockResult *lock) {
    add_values(sheet, RUN_FIELDS, run, run->transactions);
    add_values(sheet, LOCK_FIELDS, lock, run->transactions);
    if (results->sort == SORT_COMPARISON) {
        add_values(sheet, BASELINE_FIELDS, run, run->transactions);
        add_values(sheet, RATIO_FIELDS, lock, run->transactions);
    }
    add_values(sheet, LIMIT_FIELDS, run, run->transactions);
    add_text(sheet, results->confidence);
    end_row(sheet);
}

/* A run with no locks still gets its row. */
static void write_locks(Sheet *sheet, const Results *results) {
    add_columns(sheet, RUN_FIELDS);
    add_columns(sheet, LOCK_FIELDS);
    if (results->sort == SORT_COMPARISON) {
        add_columns(sheet, BASELINE_FIELDS);
        add_columns(sheet, RATIO_FIELDS);
    }
    add_columns(sheet, LIMIT_FIELDS);
    add_titles(sheet, "confidence");
    end_row(sheet);
    for (const Run *run = results->runs; run < results->runs + results->run_count; run++) {
        if (run->lock_count == 0)
            write_lock(sheet, results, run, NULL);
        for (size_t i = 0; i < run->lock_count; i++)
            write_lock(sheet, results, run, &run->locks[i]);
    }
}

static void start_row(Sheet *sheet, const Run *run) {
    add_text(sheet, run->variant);
    add_number(sheet, size_as_number(run->cpus));
}

static void write_sites(Sheet *sheet, const Run *run) {
    for (const LockResult *lock = run->locks; lock < run->locks + run->lock_count; lock++) {
        for (size_t i = 0; i < lock->site_count; i++) {
            start_row(sheet, run);
            add_text(sheet, lock->name);
            add_text(sheet, lock->sites[i].name);
            add_values(sheet, COUNTER_FIELDS, &lock->sites[i], run->transactions);
            end_row(sheet);
        }
    }
}

static void write_histogram(Sheet *sheet, const Run *run, const LockResult *lock,
                            const char *measure, const Histogram *histogram) {
    for (uint32_t i = 0; i < histogram->length; i++) {
        if (histogram->counts[i] == 0)
            continue;
        start_row(sheet, run);
        add_text(sheet, lock->name);
        add_text(sheet, measure);
        add_number(sheet, histogram_bound(histogram->first + i));
        add_number(sheet, (double)histogram->counts[i]);
        end_row(sheet);
    }
}

static void write_histograms(Sheet *sheet, const Run *run) {
    for (const LockResult *lock = run->locks; lock < run->locks + run->lock_count; lock++) {
        write_histogram(sheet, run, lock, "hold", &lock->holds);
        write_histogram(sheet, run, lock, "wait", &lock->waits);
    }
}

static void write_intervals(Sheet *sheet, const Run *run) {
    for (size_t i = 0; i < run->intervals.count; i++) {
        const Interval *interval = &run->intervals.items[i];
        for (size_t k = 0; k < interval->lock_count; k++) {
            start_row(sheet, run);
            add_values(sheet, INTERVAL_FIELDS, interval, interval->transactions);
            add_text(sheet, interval->locks[k].name);
            add_values(sheet, COUNTER_FIELDS, &interval->locks[k], interval->transactions);
            end_row(sheet);
        }
    }
}

static void write_list(Sheet *sheet, ResultFields fields, const void *items, size_t count,
                       size_t item_size) {
    add_columns(sheet, fields);
    end_row(sheet);
    for (size_t i = 0; i < count; i++) {
        add_values(sheet, fields, (const char *)items + i * item_size, UNKNOWN_COUNT);
        end_row(sheet);
    }
}

/* To follow the titles. */
static void write_each_run(Sheet *sheet, const Results *results,
                           void (*write)(Sheet *, const Run *)) {
    end_row(sheet);
    for (size_t i = 0; i < results->run_count; i++)
        write(sheet, &results->runs[i]);
}

bool csv_write(FILE *out, const Results *results, Show show) {
    Sheet sheet = {.out = out};
    switch (show) {
    case SHOW_SUMMARY:
    case SHOW_CURVE:
    case SHOW_ANSWER:
    case SHOW_LOCKS:
        write_locks(&sheet, results);
        break;
    case SHOW_SITES:
        add_titles(&sheet, "variant,cpus,lock,site");
        add_columns(&sheet, COUNTER_FIELDS);
        write_each_run(&sheet, results, write_sites);
        break;
    case SHOW_HISTOGRAMS:
        add_titles(&sheet, "variant,cpus,lock,measure,upper_bound,count");
        write_each_run(&sheet, results, write_histograms);
        break;
    case SHOW_INTERVALS:
        add_titles(&sheet, "variant,cpus");
        add_columns(&sheet, INTERVAL_FIELDS);
        add_titles(&sheet, "lock");
        add_columns(&sheet, COUNTER_FIELDS);
        write_each_run(&sheet, results, write_intervals);
        break;
    case SHOW_ADVICE:
        write_list(&sheet, ADVICE_FIELDS, results->advice, results->advice_count, sizeof(Advice));
        break;
    case SHOW_FINDINGS:
        write_list(&sheet, FINDING_FIELDS, results->findings, results->finding_count,
                   sizeof(Finding));
        break;
    }
    return true;
}
