/* What results say, in words. */
#pragma once

#include "results/results.h"

/* The runs of one variant, CPU counts rising. */
typedef struct {
    const Run *runs;
    size_t count;
} Curve;

typedef enum { TREND_ONE_POINT, TREND_RISING, TREND_SLOWING, TREND_LEVEL, TREND_FALLING } Trend;

typedef struct {
    Trend trend;
    const Run *peak;
    const Run *knee; /* the fewest CPUs that come within 5% of the peak */
} CurveShape;

/* The curve that starts at a run. */
Curve curve_from(const Results *results, size_t first_run);

CurveShape curve_shape(Curve curve);

static inline const Run *curve_last(Curve curve) {
    return &curve.runs[curve.count - 1];
}

typedef enum {
    SORT_SWEEP,
    SORT_LOCKS, /* with no throughput, as from lock_stat */
    SORT_ANALYSIS,
    SORT_COMPARISON,
    SORT_EXPLANATION,
    SORT_EMPTY,
} ResultsSort;

ResultsSort results_sort(const Results *results);

/* The run that a comparison is summed up by: the largest that has a baseline of its own size. */
const Run *comparison_main_run(const Results *results);

/* These give a few sentences that the caller frees, or NULL if memory runs out. */
char *headline_of(const Results *results);
char *verdict_of(const Results *results, Curve curve);
