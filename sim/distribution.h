/* Random durations. */
#pragma once

#include <stddef.h>

#include "sim/compiler.h"
#include "sim/random.h"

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
    double spread;        /* uniform: the range's width. lognormal: the logarithm's deviation */
    const double *values; /* empirical */
} Distribution;

enum { ZIGGURAT_LAYERS = 256 };

/* Marsaglia and Tsang's method covers the exponential density with boxes of equal area, so that 98%
 * of draws need no logarithm. Box i is width[i] wide, and is under the curve up to width[i + 1]. */
typedef struct {
    double width[ZIGGURAT_LAYERS + 1];
} Ziggurat;

void ziggurat_init(Ziggurat *ziggurat);
double ziggurat_draw_edge(const Ziggurat *ziggurat, Random *random, size_t layer, double x);

/* Exponential with mean 1. */
HOT_INLINE double ziggurat_draw(const Ziggurat *ziggurat, Random *random) {
    uint64_t bits = random_bits(random);
    size_t layer = bits % ZIGGURAT_LAYERS;
    double x = (double)(int64_t)(bits >> 11) * 0x1p-53 * ziggurat->width[layer];
    if (LIKELY(x < ziggurat->width[layer + 1]))
        return x;
    return ziggurat_draw_edge(ziggurat, random, layer, x);
}

double distribution_draw_any(const Distribution *distribution, const Ziggurat *ziggurat,
                             Random *random);

HOT_INLINE double distribution_draw(const Distribution *distribution, const Ziggurat *ziggurat,
                                    Random *random) {
    if (LIKELY(distribution->shape == SHAPE_EXPONENTIAL))
        return distribution->mean * ziggurat_draw(ziggurat, random);
    return distribution_draw_any(distribution, ziggurat, random);
}
