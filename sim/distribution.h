/* Random durations. */
#pragma once

#include <stddef.h>

#include "sim/compiler.h"
#include "sim/random.h"
#include "sim/ticks.h"

typedef enum {
    SHAPE_CONSTANT,
    SHAPE_EXPONENTIAL,
    SHAPE_UNIFORM,
    SHAPE_LOGNORMAL,
    SHAPE_EMPIRICAL,
} Shape;

/* All amounts are in ticks. */
typedef struct {
    Shape shape;
    uint32_t value_count;
    double mean;
    union {
        uint64_t fixed_mean;  /* exponential: see exponential_duration */
        double spread;        /* uniform: the range's width. lognormal: the logarithm's deviation */
        const double *values; /* empirical */
    };
} Distribution;

/* Exponentials are drawn in fixed point, which gets to an event's time sooner than floating point.
 * A draw has this many bits above its point, and a mean as many below. */
enum { EXPONENTIAL_BITS = 8, ZIGGURAT_LAYERS = 256 };

static inline Distribution constant_duration(double ticks) {
    return (Distribution){.shape = SHAPE_CONSTANT, .mean = ticks};
}

static inline Distribution exponential_duration(double mean) {
    return (Distribution){SHAPE_EXPONENTIAL, .mean = mean,
                          .fixed_mean = (uint64_t)(mean * (1 << EXPONENTIAL_BITS))};
}

/* Marsaglia and Tsang's method covers the exponential density with boxes of equal area, so that 98%
 * of draws need no logarithm. Box i is width[i] wide, and is under the curve up to width[i + 1]. */
typedef struct {
    uint64_t width[ZIGGURAT_LAYERS + 1];
    double bottom[ZIGGURAT_LAYERS + 1];
} Ziggurat;

void ziggurat_init(Ziggurat *ziggurat);
uint64_t ziggurat_draw_edge(const Ziggurat *ziggurat, Random *random, size_t layer, uint64_t x);

/* Exponential with mean 1. */
HOT_INLINE uint64_t ziggurat_draw(const Ziggurat *ziggurat, Random *random) {
    uint64_t bits = random_bits(random);
    size_t layer = bits % ZIGGURAT_LAYERS;
    uint64_t x = (uint64_t)((__uint128_t)bits * ziggurat->width[layer] >> 64);
    if (LIKELY(x < ziggurat->width[layer + 1]))
        return x;
    return ziggurat_draw_edge(ziggurat, random, layer, x);
}

/* A stream of durations. It keeps one exponential in hand, so that an event's time does not have to
 * wait for the arithmetic of drawing it. */
typedef struct {
    Random random;
    uint64_t exponential;
} Sampler;

Sampler sampler_new(Random random, const Ziggurat *ziggurat);

/* For any shape but the exponential. */
double sampler_draw_other(Sampler *sampler, const Distribution *distribution);

HOT_INLINE Ticks sampler_draw(Sampler *sampler, const Distribution *distribution,
                              const Ziggurat *ziggurat) {
    if (UNLIKELY(distribution->shape != SHAPE_EXPONENTIAL))
        return round_ticks(sampler_draw_other(sampler, distribution));
    __uint128_t product = (__uint128_t)distribution->fixed_mean * sampler->exponential;
    Ticks duration = (Ticks)((product + (UINT64_C(1) << 63)) >> 64);
    sampler->exponential = ziggurat_draw(ziggurat, &sampler->random);
    return duration < LONGEST_DURATION ? duration : LONGEST_DURATION;
}
