#include "sim/distribution.h"

#include <math.h>

/* Where the tail must start for 256 layers to end exactly at the curve's top. */
static const double TAIL_START = 7.69711747013105;

static uint64_t to_fixed(double number) {
    return (uint64_t)(number * (0x1p64 / (1 << EXPONENTIAL_BITS)));
}

static double from_fixed(uint64_t fixed) {
    return (double)fixed * ((1 << EXPONENTIAL_BITS) / 0x1p64);
}

void ziggurat_init(Ziggurat *ziggurat) {
    double height = exp(-TAIL_START);
    double area = (TAIL_START + 1) * height; /* the lowest box stands for the tail too */
    ziggurat->width[0] = to_fixed(TAIL_START + 1);
    for (size_t layer = 1; layer < ZIGGURAT_LAYERS; layer++) {
        ziggurat->bottom[layer] = height;
        ziggurat->width[layer] = to_fixed(-log(height));
        height += area / -log(height);
    }
    ziggurat->bottom[ZIGGURAT_LAYERS] = 1;
    ziggurat->width[ZIGGURAT_LAYERS] = 0;
}

static double exponential_by_inversion(Random *random) {
    return fabs(log(1 - random_fraction(random)));
}

uint64_t ziggurat_draw_edge(const Ziggurat *ziggurat, Random *random, size_t layer, uint64_t x) {
    if (layer == 0) /* an exponential's tail is another exponential */
        return to_fixed(TAIL_START + exponential_by_inversion(random));
    double bottom = ziggurat->bottom[layer];
    double y = bottom + random_fraction(random) * (ziggurat->bottom[layer + 1] - bottom);
    /* The curve is bottom * e^d, which the series' first terms nearly always settle. */
    double d = from_fixed(ziggurat->width[layer] - x);
    bool is_under =
        y < bottom * (1 + d) || (y < bottom * (1 + d + d * d) && y < exp(-from_fixed(x)));
    return is_under ? x : to_fixed(exponential_by_inversion(random));
}

/* Box and Muller's method. */
static double draw_normal(Random *random) {
    double radius = sqrt(2 * exponential_by_inversion(random));
    return radius * cos(2 * M_PI * random_fraction(random));
}

Sampler sampler_new(Random random, const Ziggurat *ziggurat) {
    uint64_t exponential = ziggurat_draw(ziggurat, &random);
    return (Sampler){random, exponential};
}

static double draw_other_shape(Sampler *sampler, const Distribution *distribution) {
    Random *random = &sampler->random;
    double mean = distribution->mean;
    switch (distribution->shape) {
    case SHAPE_UNIFORM:
        return mean + distribution->spread * (random_fraction(random) - 0.5);
    case SHAPE_LOGNORMAL:
        return mean * exp(distribution->spread * (draw_normal(random) - distribution->spread / 2));
    case SHAPE_EMPIRICAL:
        return distribution->values[random_below(random, distribution->value_count)];
    case SHAPE_CONSTANT:
        return mean;
    case SHAPE_EXPONENTIAL:
        break;
    }
    UNREACHABLE();
}

Ticks sampler_draw(Sampler *sampler, const Distribution *distribution, const Ziggurat *ziggurat) {
    if (distribution->shape != SHAPE_EXPONENTIAL)
        return round_ticks(draw_other_shape(sampler, distribution));
    uint64_t fixed_mean = (uint64_t)(distribution->mean * (1 << EXPONENTIAL_BITS));
    Ticks duration = sampler_draw_exponential(sampler, fixed_mean, ziggurat);
    return duration < LONGEST_DURATION ? duration : LONGEST_DURATION;
}
