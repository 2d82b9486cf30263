/* Random durations. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/compiler.h"
#include "base/random.h"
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
    uint64_t fixed_mean; /* of an exponential too short for any draw to need capping; else 0 */
    union {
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
    bool is_short = mean < (double)(LONGEST_DURATION >> EXPONENTIAL_BITS);
    return (Distribution){SHAPE_EXPONENTIAL, .mean = mean,
                          .fixed_mean = is_short ? (uint64_t)(mean * (1 << EXPONENTIAL_BITS)) : 0};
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

Ticks sampler_draw(Sampler *sampler, const Distribution *distribution, const Ziggurat *ziggurat);

HOT_INLINE Ticks sampler_draw_exponential(Sampler *sampler, uint64_t fixed_mean,
                                          const Ziggurat *ziggurat) {
    __uint128_t product = (__uint128_t)fixed_mean * sampler->exponential;
    Ticks duration = (Ticks)((uint64_t)(product >> 64) + ((uint64_t)product >> 63));
    sampler->exponential = ziggurat_draw(ziggurat, &sampler->random);
    return duration;
}
