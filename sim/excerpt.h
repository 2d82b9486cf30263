/* Draws an excerpt of a long trace: a program with one part in so many of each thread. */
#pragma once

#include "sim/program.h"
#include "sim/shortener.h"

typedef struct {
    const Program *whole;
    Shortening shortening;
    /* By site: the account of its holds. 0 if they are all kept, and each is that much shorter. */
    const uint16_t *accounts;
} ExcerptRule;

typedef struct {
    const Program *program; /* it shares the whole one's names */
    uint64_t borders;       /* the ops that could not be left out */
    uint64_t *border_holds; /* by site: how many of those are holds or accesses */
} Excerpt;

/* Returns false if memory runs out. */
bool excerpt_draw(const ExcerptRule *rule, Random random, Arena *arena, Excerpt *excerpt);

static inline bool op_uses_lock(Op op) {
    return op_effect(op) == EFFECT_ACQUIRES || op_effect(op) == EFFECT_ACCESSES;
}
