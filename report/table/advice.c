#include <string.h>

#include "base/layout.h"
#include "report/table/parts.h"

void table_put_shell_word(FILE *out, const char *word) {
    bool is_plain =
        !word[strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.=-")];
    fputs(is_plain ? "" : "'", out);
    for (const char *quote; (quote = strchr(word, '\'')); word = quote + 1) {
        put_printable_part(out, word, quote);
        fputs("'\\''", out);
    }
    put_printable(out, word);
    fputs(is_plain ? "" : "'", out);
}

/* A line is never cut, since it is there to be copied. */
void table_put_advice(FILE *out, const Results *results, size_t most) {
    if (results->advice_count == 0)
        return;
    fprintf(out, "%7s %6s  %s\n", "Gain", "+/-", "Change");
    for (size_t i = 0; i < results->advice_count && i < most; i++) {
        const Advice *advice = &results->advice[i];
        Figure margin = {"-"};
        if (advice->gain_ci95 < 1000)
            snprintf(margin.text, sizeof margin.text, "%.2f", advice->gain_ci95);
        fprintf(out, "%6.2fx %6s  --set ", advice->gain, margin.text);
        table_put_shell_word(out, advice->set ? advice->set : advice->change);
        fputs(advice->is_upper_bound ? "  # upper bound\n" : "\n", out);
        if (advice->assumes) {
            fprintf(out, "%19s", "if ");
            put_printable(out, advice->assumes);
            fputc('\n', out);
        }
    }
    fputc('\n', out);
}

void table_put_findings(FILE *out, const Results *results) {
    if (results->finding_count == 0)
        return;
    fprintf(out, "%-*s %11s %11s %11s %11s\n", NAME_WIDTH + 10, "Steps waited per transaction",
            "Simulated", "Theory", "Gap", "Explained");
    for (const Finding *finding = results->findings;
         finding < results->findings + results->finding_count; finding++) {
        char label[64];
        snprintf(label, sizeof label, finding->cause ? "without %.40s" : "as it is (%.20s holds)",
                 finding->cause ? finding->cause : finding->model);
        if (!finding->cause)
            put_paragraph(out, finding->lock);
        put_name(out, 2, label, NAME_WIDTH + 10);
        fprintf(out, " %11s %11s %11s", figure(finding->simulated, 11).text,
                figure(finding->theory, 11).text,
                figure(finding->simulated - finding->theory, 11).text);
        fprintf(out, finding->cause ? " %11s\n" : "\n", percentage(finding->explains).text);
    }
    fputc('\n', out);
    put_paragraph(
        out,
        "Theory is given each run's own counts and holds. Causes interact, so their shares need "
        "not add up to 100%. A cause that is not listed is not present. The shares of a small gap "
        "are mostly noise.");
}
