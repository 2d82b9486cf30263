#include "sim/doubts.h"

#include <math.h>

#define DESCRIBE_DOUBT(kind, ...) [kind] = {__VA_ARGS__},
const DoubtTraits DOUBT_TRAITS[DOUBT_KIND_COUNT] = {EACH_DOUBT(DESCRIBE_DOUBT)};

#define WORD_OF_DOUBT(kind, word, ...) word,
const char *const DOUBT_WORDS[] = {EACH_DOUBT(WORD_OF_DOUBT) NULL};

static double widest(double logarithm, double factor, bool is_gloomy) {
    double own = log(fmax(factor, 1));
    return is_gloomy ? fmax(logarithm, own) : fmin(logarithm, -own);
}

/* Serial stretches add up, but different locks can be held at once. */
void reading_add(Reading *reading, Doubt doubt, bool is_gloomy) {
    const DoubtTraits *traits = &DOUBT_TRAITS[doubt.kind];
    double share = is_gloomy ? doubt.size * (traits->gloom > 0 ? traits->gloom : 1) : 0;
    switch (traits->effect) {
    case MAY_BE_SERIAL:
        reading->serial_share = fmin(reading->serial_share + share, 1);
        break;
    case MAY_BE_LOCKED:
        reading->locked_share = fmax(reading->locked_share, share);
        break;
    case SCALES_SAMPLED_COSTS:
        reading->sampled_cost = widest(reading->sampled_cost, doubt.size, is_gloomy);
        break;
    case SCALES_MOVING_COSTS:
        reading->moving_cost = widest(reading->moving_cost, doubt.size, is_gloomy);
        break;
    case SCALES_TRAFFIC:
        reading->traffic = widest(reading->traffic, doubt.size, is_gloomy);
        break;
    case MAY_NOT_WAIT:
        reading->skips_waits |= !is_gloomy;
        break;
    case MAY_NOT_SPIN:
        reading->skips_spins |= !is_gloomy;
        break;
    case MAY_NOT_BLOCK:
        reading->skips_io |= !is_gloomy;
        break;
    case DOUBTED_WHOLLY:
        break;
    }
}
