#include "sim/distribution.h"

#include <math.h>

/* Where the tail must start for 256 layers to end exactly at the curve's top. */
static const double TAIL_START = 7.69711747013105;

void ziggurat_init(Ziggurat *ziggurat) {
    double height = exp(-TAIL_START);
    double area = (TAIL_START + 1) * height; /* the lowest box stands for the tail too */
    ziggurat->width[0] = TAIL_START + 1;
    for (size_t layer = 1; layer < ZIGGURAT_LAYERS; layer++) {
        ziggurat->width[layer] = -log(height);
        height += area / ziggurat->width[layer];
    }
    ziggurat->width[ZIGGURAT_LAYERS] = 0;
}

static double exponential_by_inversion(Random *random) {
    return -log1p(-random_fraction(random));
}

double ziggurat_draw_edge(const Ziggurat *ziggurat, Random *random, size_t layer, double x) {
    if (layer == 0)
        return TAIL_START + exponential_by_inversion(random); /* the tail has no memory */
    double bottom = exp(-ziggurat->width[layer]);
    double top = exp(-ziggurat->width[layer + 1]);
    double y = bottom + random_fraction(random) * (top - bottom);
    return y < exp(-x) ? x : exponential_by_inversion(random);
}

/* Box and Muller's method. */
static double draw_normal(const Ziggurat *ziggurat, Random *random) {
    double radius = sqrt(2 * ziggurat_draw(ziggurat, random));
    return radius * cos(2 * M_PI * random_fraction(random));
}

double distribution_draw_any(const Distribution *distribution, const Ziggurat *ziggurat,
                             Random *random) {
    double mean = distribution->mean;
    double spread = distribution->spread;
    switch (distribution->shape) {
    case SHAPE_EXPONENTIAL:
        return mean * ziggurat_draw(ziggurat, random);
    case SHAPE_UNIFORM:
        return mean + spread * (random_fraction(random) - 0.5);
    case SHAPE_LOGNORMAL:
        return mean * exp(spread * (draw_normal(ziggurat, random) - spread / 2));
    case SHAPE_EMPIRICAL:
        return distribution->values[random_below(random, distribution->value_count)];
    case SHAPE_CONSTANT:
        break;
    }
    return mean;
}
