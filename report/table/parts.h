/* The tables for each sort of results. */
#pragma once

#include "report/report.h"

enum { NAME_WIDTH = 22, MOST_LOCKS_IN_SUMMARY = 8 };

/* details.c: inside one run. */
void table_put_locks(FILE *out, const Run *run, size_t most);
void table_put_details(FILE *out, const Run *run, Show show);
void table_put_kind(FILE *out, const char *kind);
void table_put_rest(FILE *out, size_t shown, size_t count);

void table_put_analysis(FILE *out, const Results *results, Show show);
void table_put_comparison(FILE *out, const Results *results, Show show);

/* advice.c: what experiments found. */
void table_put_advice(FILE *out, const Results *results, size_t most);
void table_put_findings(FILE *out, const Results *results);
void table_put_shell_word(FILE *out, const char *word);

/* answer.c. Returns false if memory runs out. */
bool table_put_answer(FILE *out, const Results *results);

/* What a run's counters are divided by: its transactions, if it knows them. */
static inline double table_divisor(const Run *run) {
    return run->transactions == UNKNOWN_COUNT ? 1 : (double)run->transactions;
}
