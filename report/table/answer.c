/* A prediction on one screen: the speed-up, the limit, a few points of the curve, and what to try.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/layout.h"
#include "report/table/parts.h"
#include "report/verdict.h"
#include "results/limit_text.h"

/* smpsim has said two lines before the run. */
enum { SCREEN_LINES = 28, MOST_POINTS = 6, MOST_CHANGES = 3, BAR_WIDTH = 32, CHANGE_INDENT = 9 };

/* What may be left out, for lack of room. */
typedef struct {
    size_t changes, warnings;
} Contents;

static bool put_prose(FILE *out, Prose *prose, Style style) {
    char *text = prose_close(prose);
    put_style(out, style);
    if (text && *text)
        put_paragraph(out, text);
    put_style(out, STYLE_PLAIN);
    bool has_text = text != NULL;
    free(text);
    return has_text;
}

static void put_speedup(FILE *out, const Results *results, Curve curve) {
    fprintf(out, "%s: ", results->name);
    if (results_doubt(results)) {
        fprintf(out, "%s Confidence is low.", results_doubt(results));
        return;
    }
    verdict_put_trend(out, curve);
    SpeedupRange range = results->range;
    fputs(" Confidence is high", out);
    if (range.most > 0 && strcmp(figure(range.least, 9).text, figure(range.most, 9).text) != 0)
        fprintf(out, ": it lies between %sx and %sx", figure(range.least, 9).text,
                figure(range.most, 9).text);
    fprintf(out, "%s%s.", range.cause ? ", since " : "", range.cause ? range.cause : "");
}

/* The first run from which most have the last one's cause. */
static const Run *where_limit_sets_in(Curve curve) {
    const Run *last = curve_last(curve);
    const Run *first = last;
    size_t alike = 0;
    for (size_t count = 1; count <= curve.count; count++) {
        const Run *run = last + 1 - count;
        bool is_alike = run->limit.cause && strcmp(run->limit.cause, last->limit.cause) == 0;
        alike += is_alike;
        first = is_alike && 4 * alike > 3 * count ? run : first;
    }
    return first;
}

static void put_remedy(FILE *out, const Results *results, const Run *run) {
    if (limit_is(run->limit, LIMIT_TOO_FEW_THREADS))
        fprintf(out,
                " It has %u thread%s in all. Use its own option for more, or give it more work to "
                "divide.",
                run->threads, plural(run->threads));
    else if (limit_is(run->limit, LIMIT_BLOCKING))
        fputs(" Shorten those waits, or have more threads overlap them.", out);
    else if (limit_is(run->limit, LIMIT_THREAD) && !results_main_routine(results))
        fputs(" Shorten that work, or share it out.", out);
    else if (results->has_advice && results->advice_count == 0)
        fputs(" Other limits lie just behind it, so changing it alone gains nothing.", out);
}

static void put_serial_limit(FILE *out, const Run *run, const SerialRoutine *routine) {
    if (routine->is_uneven)
        fprintf(out, "the threads' uneven shares of %s", routine->name);
    else
        fprintf(out, "the serial work of thread %s, %s %s",
                run->limit.name ? run->limit.name : "(unknown)",
                routine->gain >= 1.25 ? "mostly in" : "in many routines, led by", routine->name);
}

static void put_limit(FILE *out, const Results *results, Curve curve) {
    const Run *run = curve_last(curve);
    if (run_has_limit(run) && !results_are_of_failure(results)) {
        uint32_t cpus = where_limit_sets_in(curve)->cpus;
        fprintf(out, "From %u CPU%s the limit %sis ", cpus, plural(cpus),
                results_doubt(results) ? "that smpsim can see " : "");
        if (limit_is(run->limit, LIMIT_THREAD) && results_main_routine(results))
            put_serial_limit(out, run, results->serial);
        else
            limit_put(out, run);
        fputc('.', out);
        verdict_put_traffic(out, run);
        if (!results_doubt(results))
            put_remedy(out, results, run);
    } else if (!results_doubt(results) && run->cpus > 1) {
        fprintf(out, "Nothing holds it back much on %u CPUs.", run->cpus);
    }
    verdict_put_check(out, results);
}

/* Those nearest to even steps on a scale of doublings. */
static bool is_shown(Curve curve, const Run *run) {
    double whole = log((double)curve_last(curve)->cpus / curve.runs->cpus);
    for (int step = 0; step < MOST_POINTS; step++) {
        double wanted = curve.runs->cpus * exp(whole * step / (MOST_POINTS - 1));
        const Run *nearest = curve.runs;
        for (const Run *other = curve.runs; other <= curve_last(curve); other++)
            nearest = fabs(other->cpus - wanted) < fabs(nearest->cpus - wanted) ? other : nearest;
        if (nearest == run)
            return true;
    }
    return curve.count <= MOST_POINTS;
}

static bool is_one(const Results *results, const char *transaction) {
    return results->transaction && strcmp(results->transaction, transaction) == 0;
}

static void put_curve(FILE *out, const Results *results, Curve curve) {
    bool is_whole = is_one(results, WHOLE_RECORDING);
    fprintf(out, "\nCPUs %14s  Speed-up%s\n",
            is_whole                          ? "Seconds"
            : is_one(results, ONE_REQUEST)    ? "Requests/s"
            : is_one(results, UP_TO_A_COMMIT) ? "Transactions/s"
                                              : "Tasks/s",
            results_are_of_failure(results) ? "  (of a failed run)"
            : results_doubt(results)        ? "  (not to be trusted)"
                                            : "");
    for (const Run *run = curve.runs; run <= curve_last(curve); run++) {
        if (!is_shown(curve, run))
            continue;
        fprintf(out, "%4u %14s %9.2f  ", run->cpus,
                figure(is_whole ? 1 / run->throughput : run->throughput, 14).text, run->speedup);
        put_bar(out, 1,
                (int)lround(fmax(BAR_WIDTH * run->speedup / curve_shape(curve).peak->speedup, 1)));
        fputc('\n', out);
    }
}

static void put_timing(FILE *out, const Results *results, const SerialRoutine *routine) {
    double whole = 1 / curve_last(curve_from(results, 0))->throughput;
    const char *outer = routine->callers ? strstr(routine->callers, " < ") : NULL;
    if (routine->callers)
        fprintf(out, " It is called from %.*s.",
                (int)(outer ? (size_t)(outer - routine->callers) : strlen(routine->callers)),
                routine->callers);
    if (routine->is_uneven)
        return;
    bool is_unbroken = routine->seconds > 0.8 * (routine->end - routine->start);
    bool is_first = routine->start < 0.1 * whole;
    bool is_last = routine->end > 0.9 * whole;
    fprintf(out, " It takes %s", duration(1e9 * routine->seconds).text);
    if (is_unbroken && is_first && !is_last)
        fprintf(out, " at start-up, which --delay %.0fms leaves out", ceil(1e3 * routine->end));
    else if (is_first == is_last && is_first)
        fputs(", throughout the run", out);
    else
        fprintf(out, ", from %.0f%% to %.0f%% of the way through", 100 * routine->start / whole,
                fmin(100 * routine->end / whole, 100));
    fputc('.', out);
}

static bool put_change(FILE *out, const Results *results, const Advice *advice) {
    Prose prose;
    if (!prose_open(&prose))
        return false;
    fprintf(prose.out, "%s%s.", advice->is_upper_bound ? "At most: " : "",
            advice->action ? advice->action : advice->change);
    if (advice->place && !strstr(advice->lock, advice->place))
        fprintf(prose.out, " It is used most in %s.", advice->place);
    for (size_t i = 0; i < results->serial_count; i++)
        if (strcmp(results->serial[i].name, advice->lock) == 0)
            put_timing(prose.out, results, &results->serial[i]);
    char *text = prose_close(&prose);
    if (!text)
        return false;
    fprintf(out, "%*.2fx  ", CHANGE_INDENT - 3, advice->gain);
    put_hanging_paragraph(out, text, CHANGE_INDENT);
    free(text);
    fprintf(out, "%*s--set ", CHANGE_INDENT, "");
    table_put_shell_word(out, advice->set ? advice->set : advice->change);
    fputc('\n', out);
    return true;
}

/* A lock's removal is shown only if nothing less helps. */
static bool is_worth_its_lines(const Results *results, const Advice *advice) {
    for (const Advice *other = results->advice; other < results->advice + results->advice_count;
         other++)
        if (other != advice && strcmp(other->lock, advice->lock) == 0 &&
            (advice->is_upper_bound ||
             (other < advice &&
              strncmp(other->change, advice->change, strcspn(advice->change, "=")) == 0)))
            return false;
    return advice_is_worthwhile(advice);
}

static bool put_changes(FILE *out, const Results *results, size_t most) {
    size_t shown = 0;
    for (size_t i = 0; i < results->advice_count && shown < most; i++) {
        if (!is_worth_its_lines(results, &results->advice[i]))
            continue;
        if (shown++ == 0)
            fprintf(out, "\n%*s  What to try on %u CPUs, and the option that simulates it\n",
                    CHANGE_INDENT - 2, "Gain", curve_last(curve_from(results, 0))->cpus);
        if (!put_change(out, results, &results->advice[i]))
            return false;
    }
    return true;
}

static bool is_news(const Results *results, const Note *note) {
    return note->text != results_doubt(results) &&
           strncmp(note->text, FEW_THREADS_OPENING, strlen(FEW_THREADS_OPENING)) != 0;
}

static void put_warnings(FILE *out, const Results *results, size_t most) {
    size_t count = 0;
    fputc('\n', out);
    put_style(out, STYLE_WARNING);
    for (const Note *note = results->notes; note < results->notes + results->note_count; note++)
        if (note->is_warning && is_news(results, note) && count++ < most)
            put_paragraph(out, note->text);
    put_style(out, STYLE_PLAIN);
    char footer[512];
    snprintf(footer, sizeof footer,
             "Machine: %.255s%s. For more%s, add --show curve or -o report.html.",
             results->machine ? results->machine : "this one",
             results->is_machine_changed ? ", with changes" : "", count > most ? " warnings" : "");
    put_paragraph(out, footer);
}

static bool put_answer(FILE *out, const Results *results, Contents contents) {
    Curve curve = curve_from(results, 0);
    Prose prose;
    if (!prose_open(&prose))
        return false;
    put_speedup(prose.out, results, curve);
    if (!put_prose(out, &prose, STYLE_BOLD) || !prose_open(&prose))
        return false;
    put_limit(prose.out, results, curve);
    if (!put_prose(out, &prose, STYLE_PLAIN))
        return false;
    put_curve(out, results, curve);
    bool is_put = put_changes(out, results, contents.changes);
    put_warnings(out, results, contents.warnings);
    return is_put;
}

static bool fits(const Results *results, Contents contents) {
    Prose trial;
    if (!prose_open(&trial))
        return true;
    put_answer(trial.out, results, contents);
    char *text = prose_close(&trial);
    size_t lines = 0;
    for (const char *line = text; line && *line; line += strcspn(line, "\n") + 1)
        lines += strcspn(line, "\n") > SCREEN_COLUMNS ? 2 : 1;
    free(text);
    return lines <= SCREEN_LINES;
}

bool table_put_answer(FILE *out, const Results *results) {
    static const Contents choices[] = {{MOST_CHANGES, 3}, {2, 3}, {2, 2}, {2, 1}, {1, 1}, {1, 0}};
    const Contents *choice = choices;
    while (choice + 1 < choices + COUNT_OF(choices) && !fits(results, *choice))
        choice++;
    return put_answer(out, results, *choice);
}
