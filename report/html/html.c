/* Results as one page that needs no network. The page draws itself from the JSON inside it, and
 * puts users' text only into text nodes. */
#include <stdlib.h>
#include <string.h>

#include "report/report.h"
#include "report/verdict.h"
#include "results/formats/json.h"

/* The build compiles these in from report/html/. */
extern const char PAGE_STYLE[], PAGE_SCRIPT[];

/* Beyond this many rows in all, only each variant's last run keeps all its locks. */
enum { MOST_LOCK_ROWS = 1600, FEWEST_LOCKS_KEPT = 8 };

static void put_escaped(FILE *out, const char *text, size_t length) {
    for (const char *letter = text; letter < text + length; letter++) {
        if (strchr("<>&\"'", *letter))
            fprintf(out, "&#%d;", *letter);
        else
            fputc((unsigned char)*letter < ' ' ? '?' : *letter, out);
    }
}

static size_t count_rows(const Results *results) {
    size_t rows = 0;
    for (size_t i = 0; i < results->run_count; i++)
        rows += results->runs[i].lock_count;
    return rows;
}

static bool put_data(FILE *out, const Results *results) {
    Results shown = *results;
    shown.runs = calloc(results->run_count + 1, sizeof(Run));
    if (!shown.runs)
        return false;
    size_t most = MOST_LOCK_ROWS / (results->run_count + 1);
    most = count_rows(results) <= MOST_LOCK_ROWS ? SIZE_MAX
           : most > FEWEST_LOCKS_KEPT            ? most
                                                 : FEWEST_LOCKS_KEPT;
    fputs("<script type=\"application/json\" id=\"lock-counts\">[", out);
    for (size_t i = 0; i < results->run_count; i++) {
        shown.runs[i] = results->runs[i];
        if (curve_from(results, i).count > 1 && shown.runs[i].lock_count > most)
            shown.runs[i].lock_count = most;
        fprintf(out, "%s%zu", i > 0 ? "," : "", results->runs[i].lock_count);
    }
    fputs("]</script>\n<script type=\"application/json\" id=\"results\">", out);
    bool is_written = json_write_styled((JsonStyle){out, .digits = 7, .is_embedded = true}, &shown);
    fputs("</script>\n", out);
    free(shown.runs);
    return is_written;
}

static void put_lead(FILE *out, const char *text, size_t length) {
    fputs("<p class=\"lead\">", out);
    put_escaped(out, text, length);
    fputs("</p>\n", out);
}

/* The first sentence is the heading. */
static void put_verdict(FILE *out, const char *verdict, size_t name_length) {
    const char *stop = strstr(verdict + name_length, ". ");
    size_t length = stop ? (size_t)(stop + 1 - verdict) : strlen(verdict);
    fputs("<h1>", out);
    put_escaped(out, verdict, length);
    fputs("</h1>\n", out);
    put_lead(out, verdict + length, strlen(verdict + length));
}

/* A doubt has its gist before a colon, and its next step after the last semicolon. */
static void put_doubt(FILE *out, const char *verdict, size_t name_length, const char *doubt) {
    const char *start = strstr(verdict + name_length, doubt);
    const char *step = strrchr(doubt, ';');
    const char *colon = strchr(doubt, ':');
    if (!start || !step || !colon || colon > step) {
        put_verdict(out, verdict, name_length);
        return;
    }
    fputs("<h1>", out);
    put_escaped(out, verdict, (size_t)(start - verdict + colon - doubt));
    fputs(".</h1>\n<p class=\"lead\"><strong>Next,", out);
    put_escaped(out, step + 1, strlen(step + 1));
    fputs("</strong></p>\n<p class=\"lead\">Why", out);
    put_escaped(out, colon, (size_t)(step - colon));
    fputs(".</p>\n", out);
    put_lead(out, start + strlen(doubt), strlen(start + strlen(doubt)));
}

bool html_write(FILE *out, const Results *results, Show show) {
    (void)show;
    char *headline = headline_of(results);
    if (!headline)
        return false;
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<link rel=\"icon\" href=\"data:,\">\n<title>",
          out);
    put_escaped(out, results->name, strlen(results->name));
    fprintf(out, " - smpsim</title>\n<style>\n%s</style>\n</head>\n<body>\n<header>\n", PAGE_STYLE);
    if (results->conclusion && results->run_count == 1)
        put_verdict(out, results->conclusion, 0);
    else if (results_doubt(results) && !results_are_of_failure(results))
        put_doubt(out, headline, strlen(results->name), results_doubt(results));
    else
        put_verdict(out, headline, strlen(results->name));
    free(headline);
    fputs("</header>\n<main></main>\n<noscript>The charts and tables need JavaScript.</noscript>\n",
          out);
    bool is_written = put_data(out, results);
    fprintf(out, "<script>\n%s</script>\n</body>\n</html>\n", PAGE_SCRIPT);
    return is_written;
}
