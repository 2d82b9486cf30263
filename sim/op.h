/* The ops that threads execute, and the one table of their traits. docs/architecture.md has the
 * recipe for a new one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What an op does to its thread. Code that only reads programs goes by this, not by the op. */
typedef enum {
    EFFECT_WORKS,     /* and nothing else */
    EFFECT_ACQUIRES,  /* operand: a site. Recursive pairs are dropped on compiling */
    EFFECT_RELEASES,  /* operand: a site */
    EFFECT_ACCESSES,  /* operand: a site, whose lock is a cache line */
    EFFECT_COMMITS,   /* operand: COMMIT_ flags. Its work, if any, opens the next transaction */
    EFFECT_STEERS,    /* operand: the op to go to */
    EFFECT_BLOCKS,    /* value: for how long */
    EFFECT_SIGNALS,   /* operand: an event; value: ORDERS_THREADS, WAITER_SPINS or 0 */
    EFFECT_MEETS,     /* operand: a barrier; value: its count, or 0 for every thread that uses it */
    EFFECT_DIVIDES,   /* operand: a pool; value: the op at which the recorded thread leaves it */
    EFFECT_DESCRIBES, /* the work that follows. operand: a flow or a routine, from 1; or 0 */
    EFFECT_ENDS,
} OpEffect;

typedef struct {
    OpEffect effect;
    const char *word; /* that scenarios call it by, or NULL. The effect decides its arguments */
    bool then_works;  /* for the duration in `value`, so that one op usually covers one event */
    bool is_shared;   /* an acquisition that other readers may join */
    int posts;        /* what it adds to its event's count */
} OpTraits;

#define EACH_OP(ROW)                                                                               \
    ROW(OP_WORK, EFFECT_WORKS, .word = "work", .then_works = true)                                 \
    ROW(OP_ACQUIRE, EFFECT_ACQUIRES, .word = "hold", .then_works = true)                           \
    ROW(OP_ACQUIRE_SHARED, EFFECT_ACQUIRES, .word = "hold_shared", .then_works = true,             \
        .is_shared = true)                                                                         \
    /* It counts as a hold, but neither waits nor makes anyone wait. */                            \
    ROW(OP_ACQUIRE_NOWAIT, EFFECT_ACQUIRES, .then_works = true)                                    \
    /* Of the last lock taken, and of an earlier one. */                                           \
    ROW(OP_RELEASE, EFFECT_RELEASES, .then_works = true)                                           \
    ROW(OP_RELEASE_BENEATH, EFFECT_RELEASES, .then_works = true)                                   \
    ROW(OP_COMMIT, EFFECT_COMMITS, .then_works = true)                                             \
    ROW(OP_JUMP, EFFECT_STEERS)                                                                    \
    /* It goes on with probability value / 2^32, and else jumps. */                                \
    ROW(OP_MAYBE, EFFECT_STEERS)                                                                   \
    /* The start of a loop of `value` rounds, and the end of each round. */                        \
    ROW(OP_REPEAT, EFFECT_STEERS)                                                                  \
    ROW(OP_AGAIN, EFFECT_STEERS)                                                                   \
    ROW(OP_IOWAIT, EFFECT_BLOCKS, .word = "iowait")                                                \
    ROW(OP_SLEEP, EFFECT_BLOCKS, .word = "sleep")                                                  \
    ROW(OP_POST, EFFECT_SIGNALS, .word = "post", .posts = 1)                                       \
    ROW(OP_WAIT, EFFECT_SIGNALS, .word = "wait", .posts = -1)                                      \
    ROW(OP_BARRIER, EFFECT_MEETS, .word = "barrier")                                               \
    /* An item of a pool begins, or a thread's items are over. Either ends the item before. */     \
    ROW(OP_ITEM, EFFECT_DIVIDES)                                                                   \
    ROW(OP_LEAVE, EFFECT_DIVIDES)                                                                  \
    ROW(OP_END, EFFECT_ENDS)                                                                       \
    ROW(OP_ATOMIC, EFFECT_ACCESSES, .word = "atomic", .then_works = true)                          \
    ROW(OP_WRITE, EFFECT_ACCESSES, .word = "write", .then_works = true)                            \
    ROW(OP_READ, EFFECT_ACCESSES, .word = "read", .then_works = true)                              \
    ROW(OP_TRAFFIC, EFFECT_DESCRIBES, .then_works = true)                                          \
    ROW(OP_ROUTINE, EFFECT_DESCRIBES, .then_works = true)

#define NAME_OP(code, ...) code,
typedef enum { EACH_OP(NAME_OP) } OpCode;

extern const OpTraits OP_TRAITS[];
extern const unsigned OP_CODE_COUNT;

/* A commit made under a lock counts at once, but a looping thread can only move to another
 * transaction once it holds nothing. */
enum { COMMIT_COUNTS = 1, COMMIT_MOVES_ON = 2 };

/* The event marks a thread's start or end, which means nothing to clones. */
enum { ORDERS_THREADS = 1 };

/* The waiter only watches a word, so letting it go on takes nothing of the kernel. */
enum { WAITER_SPINS = 2 };

typedef enum { SIGNAL_EVENT, SIGNAL_BARRIER, SIGNAL_START, SIGNAL_END } SignalType;

enum { OPERAND_BITS = 24, MAX_OPERAND = (1 << OPERAND_BITS) - 1 };

/* A duration below this is a number of ticks. The others stand for distributions. */
#define FIRST_DISTRIBUTION UINT32_C(0x80000000)

typedef struct {
    uint32_t code : 8;
    uint32_t operand : OPERAND_BITS;
    uint32_t value;
} Op;

static inline OpEffect op_effect(Op op) {
    return OP_TRAITS[op.code].effect;
}
