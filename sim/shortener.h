/* Shortens what one thread does to one part in so many. The recorder uses it on a flood of lock
 * events as they come, and a replay on a long trace.
 *
 * A piece is a common hold with all that nests in it, and a block is a few pieces in a row. Of
 * each window of `factor` blocks one is kept, at random, and stretched over the time of them all.
 * So the thread's work stays exact, and so does the time in each account. Any other step is a
 * border: it stays as it is, and ends the window early. The caller then divides all times by the
 * factor, which gives the kept holds their true lengths back. */
#pragma once

#include "base/memory.h"
#include "base/random.h"

typedef enum {
    STEP_BORDER,
    STEP_TAKES,   /* object: a lock */
    STEP_GIVES,   /* object: a lock */
    STEP_TOUCHES, /* a cache line */
    STEP_COMMITS, /* detail: how many transactions, or 0 for one */
    /* The rest are notes, which take no room in a block. */
    STEP_WORKS,
    STEP_TELLS_TIME, /* object and detail: the two halves of the tick from which work counts on */
    /* detail: the microseconds of work since the last step. It has no work, and that field has the
     * number of the contested lock that it fell under, if that hold has been left out. */
    STEP_SAMPLES,
} StepRole;

enum { ROLE_BITS = 3, ROLE_MASK = (1 << ROLE_BITS) - 1 };

/* Work counts towards the account of the innermost hold, or towards account 0 if there is none. */
enum { ACCOUNT_BITS = 11, LAST_ACCOUNT = (1 << ACCOUNT_BITS) - 1 };

/* For the caller's sites or locks, counted from 0. Beyond the last account they have to share. */
static inline uint16_t account_for(uint32_t number) {
    return (uint16_t)(1 + number % LAST_ACCOUNT);
}

typedef struct {
    uint32_t work; /* in ticks, before it */
    uint32_t object, detail;
    uint8_t type, flags;       /* the caller's own; 0 in the notes and commits that are made here */
    unsigned role : ROLE_BITS; /* a StepRole */
    /* For a take or a touch: it may be left out. If it is kept, it stands for those that were. */
    bool is_common : 1;
    bool is_contested : 1;           /* a take that keeps other threads out */
    unsigned account : ACCOUNT_BITS; /* for a take: where the time of its hold is counted */
} ThreadStep;

typedef ARRAY(ThreadStep) ThreadSteps;

static inline uint32_t commits_in(ThreadStep step) {
    return step.role != STEP_COMMITS ? 0 : step.detail > 0 ? step.detail : 1;
}

/* What the shorteners of all threads go by. */
typedef struct {
    uint32_t factor;
    uint32_t long_work; /* in ticks. Longer work is rare enough to keep, and may matter */
    uint32_t step_cost; /* the ticks of recording it, which each step's work includes */
    double ns_per_tick;
} Shortening;

/* One long hold makes others queue, as many short ones of the same total do not. So work beyond the
 * usual is not stretched with the rest, but saved up until it makes a hold of its true length. */
typedef struct {
    int64_t owed;       /* its work that no kept step has got yet, apart from what is saved */
    int64_t most_usual; /* of one step; 0 until that is known */
    int64_t saved;
    double saved_squares;
    /* While a window is closed: */
    uint32_t steps; /* in the chosen block */
    double weight;  /* of those together */
    double scale;   /* from a weight to work */
    uint32_t lumps,
        lump_credit; /* how many of the steps get saved work, and how soon the next does */
    int64_t lump;
} Account;

typedef struct {
    ThreadSteps chosen;
    bool is_choosing;      /* the present block */
    int32_t room_in_block; /* in steps */
    uint32_t blocks, commits;
    int64_t work;      /* to be shared out */
    int64_t long_work; /* between holds, which stays in one lump */
    bool is_open;
} BlockWindow;

typedef struct {
    const Shortening *shortening;
    ThreadSteps kept;
    bool is_halving; /* its steps are those that a shortener has kept, and so are stretched */
    BlockWindow window;
    ARRAY(Account) accounts;
    uint64_t time;
    uint64_t borders;
    int64_t dropped_cost; /* of the steps that have gone */
    Random random;
    bool has_failed;
} Shortener;

/* Returns how many steps it has used. Unless they are the last, it leaves any piece that has yet
 * to end, to be given again with what follows. */
size_t shortener_add(Shortener *shortener, const ThreadStep *steps, size_t count, bool are_last);

/* Halves the common steps in what it has kept. To follow a doubling of the factor, from 2 on. */
void shortener_halve(Shortener *shortener);

void shortener_free(Shortener *shortener);
