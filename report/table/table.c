/* Results for a person at a terminal: the answer, then each variant's curve and locks. */
#include <math.h>
#include <stdlib.h>

#include "base/layout.h"
#include "base/limits.h"
#include "report/table/parts.h"
#include "report/verdict.h"
#include "results/limit_text.h"

enum { BAR_WIDTH = 21, MOST_ADVICE_IN_SUMMARY = 3 };

static void put_styled(FILE *out, const char *text, Style style) {
    put_style(out, style);
    put_paragraph(out, text);
    put_style(out, STYLE_PLAIN);
}

/* Frees the text, which is NULL if memory ran out. */
static bool put_verdict(FILE *out, char *verdict) {
    if (verdict)
        put_styled(out, verdict, STYLE_BOLD);
    fputc('\n', out);
    bool has_text = verdict != NULL;
    free(verdict);
    return has_text;
}

static Figure speedup_figure(double speedup) {
    Figure result = figure(speedup, 8);
    if (speedup >= 0.1 && speedup < 10000)
        snprintf(result.text, sizeof result.text, "%.2f", speedup);
    return result;
}

static void put_point(FILE *out, const Run *run, double full_bar, bool is_turn) {
    fprintf(out, "%4u %14s %5s %8s ", run->cpus, figure(run->throughput, 14).text,
            percentage(run->throughput_ci95 / run->throughput).text,
            speedup_figure(run->speedup).text);
    put_bar(out, run->speedup / full_bar, BAR_WIDTH);
    fputs(is_turn ? " <" : "  ", out);
    for (size_t activity = 0; activity < ACTIVITY_COUNT; activity++)
        fprintf(out, " %4s", percentage(run->cpu_time[activity] / (run->elapsed * run->cpus)).text);
    fputc('\n', out);
}

static bool limits_are_same(Limit a, Limit b) {
    return a.cause && b.cause && strcmp(a.cause, b.cause) == 0 &&
           (a.name && b.name ? strcmp(a.name, b.name) == 0 : a.name == b.name);
}

/* Says where each limit sets in. */
static bool put_limits(FILE *out, Curve curve) {
    Prose prose;
    if (!prose_open(&prose))
        return false;
    const char *separator = "Limit: ";
    for (const Run *run = curve.runs; run < curve.runs + curve.count; run++) {
        if (!run_has_limit(run) || (run > curve.runs && limits_are_same(run[-1].limit, run->limit)))
            continue;
        fprintf(prose.out, "%sfrom %u CPU%s, ", separator, run->cpus, plural(run->cpus));
        limit_put(prose.out, run);
        separator = "; ";
    }
    char *text = prose_close(&prose);
    if (text && *text)
        put_paragraph(out, text);
    bool has_text = text != NULL;
    free(text);
    return has_text;
}

static bool put_curve(FILE *out, const Results *results, Curve curve, double full_bar) {
    CurveShape shape = curve_shape(curve);
    bool has_turn = shape.trend == TREND_LEVEL || shape.trend == TREND_FALLING;
    const Run *turn = shape.trend == TREND_LEVEL ? shape.knee : shape.peak;
    fprintf(out, "CPUs Transactions/s   +/- Speed-up %-*s Work Spin Ovhd Idle\n", BAR_WIDTH + 2,
            results_are_of_failure(results) ? "(of a failed run)"
            : results_doubt(results)        ? "(not to be trusted)"
                                            : "");
    for (const Run *run = curve.runs; run < curve.runs + curve.count; run++)
        put_point(out, run, full_bar, has_turn && run == turn);
    return put_limits(out, curve);
}

static bool put_variant(FILE *out, const Results *results, Curve curve, Show show) {
    double full_bar = 0;
    for (size_t i = 0; i < results->run_count; i++)
        full_bar = fmax(full_bar, results->runs[i].speedup);
    if (curve.count < results->run_count) {
        char title[MAX_NAME_BYTES + 16];
        snprintf(title, sizeof title, "Variant %s", curve.runs[0].variant);
        put_paragraph(out, title);
    }
    if (!isnan(curve.runs[0].throughput) && !put_curve(out, results, curve, full_bar))
        return false;
    for (const Run *run = curve.runs; run < curve.runs + curve.count; run++) {
        if (run->lock_count == 0 || (show == SHOW_SUMMARY && run != curve_last(curve)))
            continue;
        fputs(isnan(run->throughput) ? "" : "\n", out);
        if (show == SHOW_SUMMARY)
            table_put_locks(out, run, MOST_LOCKS_IN_SUMMARY);
        else
            table_put_details(out, run, show);
    }
    fputc('\n', out);
    return true;
}

static bool put_curves(FILE *out, const Results *results, Show show) {
    bool has_verdicts = results->sort == SORT_SWEEP && results->run_count > 0;
    size_t first = has_verdicts ? curve_from(results, 0).count : results->run_count;
    for (; first < results->run_count; first += curve_from(results, first).count)
        if (!put_verdict(out, verdict_of(results, curve_from(results, first))))
            return false;
    for (first = 0; first < results->run_count; first += curve_from(results, first).count)
        if (!put_variant(out, results, curve_from(results, first), show))
            return false;
    return true;
}

static bool put_body(FILE *out, const Results *results, Show show) {
    ResultsSort sort = results->sort;
    bool is_summary = show == SHOW_SUMMARY || show == SHOW_ADVICE || show == SHOW_FINDINGS;
    if (results->run_count == 0)
        return true;
    if (sort == SORT_ANALYSIS)
        table_put_analysis(out, results, is_summary ? SHOW_SUMMARY : show);
    else if (sort == SORT_COMPARISON && (is_summary || show == SHOW_LOCKS))
        table_put_comparison(out, results, is_summary ? SHOW_SUMMARY : show);
    else if (sort == SORT_EXPLANATION && is_summary)
        table_put_findings(out, results);
    else
        return put_curves(out, results, is_summary ? SHOW_SUMMARY : show);
    return true;
}

static void put_notes(FILE *out, const Results *results) {
    const char *in_headline =
        results->sort == SORT_SWEEP && results->run_count > 0 ? results_doubt(results) : NULL;
    for (size_t i = 0; i < results->note_count; i++)
        if (results->notes[i].text != in_headline)
            put_styled(out, results->notes[i].text,
                       results->notes[i].is_warning ? STYLE_WARNING : STYLE_PLAIN);
    if (!results->machine) /* they were not simulated */
        return;
    char origin[512];
    snprintf(origin, sizeof origin, "Machine: %.255s%s. Seed %llu. +/- is the 95%% interval.",
             results->machine, results->is_machine_changed ? ", with changes" : "",
             (unsigned long long)results->seed);
    put_paragraph(out, origin);
}

static void put_advice(FILE *out, const Results *results, size_t most) {
    if (results->conclusion)
        put_styled(out, results->conclusion, STYLE_BOLD);
    fputc('\n', out);
    table_put_advice(out, results, most);
}

/* Advice comes first when it is all that was asked for, and else last. */
bool table_write(FILE *out, const Results *results, Show show) {
    if (show == SHOW_ANSWER && results->sort == SORT_SWEEP && results->run_count > 1 &&
        curve_from(results, 0).count == results->run_count)
        return table_put_answer(out, results);
    show = show == SHOW_ANSWER || show == SHOW_CURVE ? SHOW_SUMMARY : show;
    bool leads_with_advice = results->has_advice && show == SHOW_ADVICE;
    if (leads_with_advice)
        put_advice(out, results, SIZE_MAX);
    if (!put_verdict(out, headline_of(results)) || !put_body(out, results, show))
        return false;
    put_notes(out, results);
    if (results->has_advice && !leads_with_advice) {
        fputc('\n', out);
        put_advice(out, results, MOST_ADVICE_IN_SUMMARY);
    }
    return true;
}
