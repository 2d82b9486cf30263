/* Means, spreads and confidence intervals. */
#pragma once

#include <stddef.h>

typedef struct {
    double count, mean;
    double squares; /* of the differences from the mean */
} RunningMoments;

/* Welford's method, which loses nothing to cancellation. */
static inline void moments_add(RunningMoments *moments, double value) {
    double difference = value - moments->mean;
    moments->mean += difference / ++moments->count;
    moments->squares += difference * (value - moments->mean);
}

/* The standard deviation over the mean. */
double moments_variation(RunningMoments moments);

/* Half the 95% interval of the mean; NAN for one sample. */
double moments_ci95(RunningMoments moments);

/* Student's t: the two-sided 95% point. */
double student_t95(size_t degrees_of_freedom);
