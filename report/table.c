/* Results for a person at a terminal: the answer, then each variant's curve and locks. */
#include <math.h>
#include <stdlib.h>

#include "report/layout.h"
#include "report/table_details.h"
#include "report/verdict.h"
#include "sim/limits.h"

enum { BAR_WIDTH = 21, MOST_LOCKS = 8 };

static bool put_verdicts(FILE *out, const Results *results) {
    for (size_t first = 0; first < results->run_count; first += curve_from(results, first).count) {
        char *verdict = verdict_of(results, curve_from(results, first));
        if (!verdict)
            return false;
        put_paragraph(out, verdict);
        fputc('\n', out);
        free(verdict);
    }
    return true;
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

static void put_curve(FILE *out, Curve curve, double full_bar) {
    CurveShape shape = curve_shape(curve);
    bool has_turn = shape.trend == TREND_LEVEL || shape.trend == TREND_FALLING;
    const Run *turn = shape.trend == TREND_LEVEL ? shape.knee : shape.peak;
    fprintf(out, "CPUs Transactions/s   +/- Speed-up %*s Work Spin Ovhd Idle\n", BAR_WIDTH + 2, "");
    for (const Run *run = curve.runs; run < curve.runs + curve.count; run++)
        put_point(out, run, full_bar, has_turn && run == turn);
}

static void put_variant(FILE *out, const Results *results, Curve curve, Show show) {
    double full_bar = 0;
    for (size_t i = 0; i < results->run_count; i++)
        full_bar = fmax(full_bar, results->runs[i].speedup);
    if (curve.count < results->run_count) {
        char title[MAX_NAME_BYTES + 16];
        snprintf(title, sizeof title, "Variant %s", curve.runs[0].variant);
        put_paragraph(out, title);
    }
    put_curve(out, curve, full_bar);
    for (const Run *run = curve.runs; run < curve.runs + curve.count; run++) {
        if (run->lock_count == 0 || (show == SHOW_SUMMARY && run != curve_last(curve)))
            continue;
        fputc('\n', out);
        if (show == SHOW_SUMMARY)
            table_put_locks(out, run, MOST_LOCKS);
        else
            table_put_details(out, run, show);
    }
    fputc('\n', out);
}

bool table_write(FILE *out, const Results *results, Show show) {
    if (!put_verdicts(out, results))
        return false;
    for (size_t first = 0; first < results->run_count; first += curve_from(results, first).count)
        put_variant(out, results, curve_from(results, first), show);
    for (size_t i = 0; i < results->note_count; i++)
        put_paragraph(out, results->notes[i].text);
    if (!results->machine) /* they were measured */
        return true;
    char origin[512];
    snprintf(origin, sizeof origin, "Machine: %.255s%s. Seed %llu. +/- is the 95%% interval.",
             results->machine, results->is_machine_changed ? ", with changes" : "",
             (unsigned long long)results->seed);
    put_paragraph(out, origin);
    return true;
}
