/* Wang Yi's wyrand, seeded through SplitMix64's mixer. Its state is one word, so every thread can
 * have its own stream, and a change to one lock leaves the other draws as they were. */
#pragma once

#include <stdint.h>

#define RANDOM_STRIDE UINT64_C(0x9e3779b97f4a7c15)

typedef struct {
    uint64_t state;
} Random;

static inline uint64_t scramble(uint64_t bits) {
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static inline uint64_t random_bits(Random *random) {
    uint64_t state = random->state += UINT64_C(0xa0761d6478bd642f);
    __uint128_t product = (__uint128_t)state * (state ^ UINT64_C(0xe7037ed1a0b428db));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* The numbered child stream of a seed. */
static inline Random random_stream(uint64_t seed, uint64_t number) {
    return (Random){scramble(scramble(seed + RANDOM_STRIDE) + number)};
}

/* Uniform on 0 to bound - 1. */
static inline uint32_t random_below(Random *random, uint32_t bound) {
    return (uint32_t)((random_bits(random) >> 32) * bound >> 32);
}

/* Uniform on [0, 1). */
static inline double random_fraction(Random *random) {
    return (double)(int64_t)(random_bits(random) >> 11) * 0x1p-53;
}
