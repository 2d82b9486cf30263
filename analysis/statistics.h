/* Confidence intervals over replications. */
#pragma once

#include <stddef.h>

/* Student's t: the two-sided 95% point. */
double student_t95(size_t degrees_of_freedom);

/* The half-width of the 95% interval of sum(amounts) / sum(durations); NAN for one sample. */
double ratio_ci95(const double *amounts, const double *durations, size_t count);
