/* What results say, in words. */
#pragma once

#include <stdio.h>

#include "results/results.h"

typedef enum { TREND_ONE_POINT, TREND_RISING, TREND_SLOWING, TREND_LEVEL, TREND_FALLING } Trend;

typedef struct {
    Trend trend;
    const Run *peak;
    const Run *knee; /* the fewest CPUs that come within 5% of the peak */
} CurveShape;

CurveShape curve_shape(Curve curve);

/* The run that a comparison is summed up by: the largest that has a baseline of its own size. */
const Run *comparison_main_run(const Results *results);

/* These give a few sentences that the caller frees, or NULL if memory runs out. */
char *headline_of(const Results *results);
char *verdict_of(const Results *results, Curve curve);

/* Their parts. The last two put a space and a sentence, or nothing. */
void verdict_put_trend(FILE *out, Curve curve);
void verdict_put_traffic(FILE *out, const Run *run);
void verdict_put_check(FILE *out, const Results *results);
