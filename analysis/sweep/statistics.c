#include "analysis/sweep/statistics.h"

#include <math.h>

/* P(|T| < t), by the finite series for whole degrees of freedom. */
static double t_central_probability(double t, size_t degrees) {
    double angle = atan(t / sqrt((double)degrees));
    double term = degrees % 2 ? cos(angle) : 1;
    double sum = 0;
    for (size_t power = degrees % 2; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cos(angle) * cos(angle) * (double)(power + 1) / (double)(power + 2);
    }
    return degrees % 2 ? (angle + sin(angle) * sum) * 2 / M_PI : sin(angle) * sum;
}

double student_t95(size_t degrees_of_freedom) {
    double low = 1.9;
    double high = 13;
    while (high - low > 1e-9) {
        double middle = (low + high) / 2;
        *(t_central_probability(middle, degrees_of_freedom) < 0.95 ? &low : &high) = middle;
    }
    return low;
}

double moments_variation(RunningMoments moments) {
    return moments.mean > 0 ? sqrt(moments.squares / moments.count) / moments.mean : 0;
}

double moments_ci95(RunningMoments moments) {
    if (moments.count < 2)
        return NAN;
    return student_t95((size_t)moments.count - 1) *
           sqrt(moments.squares / (moments.count - 1) / moments.count);
}
