#include "sim/shortener.h"

#include <math.h>
#include <stdlib.h>

#include "base/compiler.h"
#include "base/number_map.h"

enum { BLOCK_STEPS = 96, MOST_PIECE_STEPS = 2000, DEEPEST = 16 };

#define UNFINISHED SIZE_MAX

typedef struct {
    const Step *takes[DEEPEST];
    size_t count;
} OpenHolds;

/* Returns false if they nest too deeply, or if a give is of a lock that is not among them. */
HOT_INLINE bool follow(OpenHolds *holds, const Step *step) {
    if (step->role == STEP_TOUCHES)
        return true;
    if (step->role == STEP_TAKES) {
        if (holds->count == DEEPEST)
            return false;
        holds->takes[holds->count++] = step;
        return true;
    }
    size_t place = holds->count;
    while (place > 0 && holds->takes[place - 1]->object != step->object)
        place--;
    if (place == 0)
        return false;
    for (; UNLIKELY(place < holds->count); place++)
        holds->takes[place - 1] = holds->takes[place];
    holds->count--;
    return true;
}

HOT_INLINE size_t stratum_of(const OpenHolds *holds) {
    return holds->count ? 1 + holds->takes[holds->count - 1]->detail % (STRATA - 1) : 0;
}

HOT_INLINE bool is_of_lock(const Step *step) {
    return step->role >= STEP_TAKES && step->role <= STEP_TOUCHES;
}

/* It may be negative, since the cost is a mean. */
HOT_INLINE int64_t net_work(const Shortener *shortener, const Step *step) {
    return step->work > 0 ? (int64_t)step->work - shortener->shortening->step_cost : 0;
}

static uint32_t factor_of(const Shortener *shortener) {
    return shortener->is_halving ? 2 : shortener->shortening->factor;
}

static void keep(Shortener *shortener, Step step) {
    shortener->has_failed |= !ARRAY_PUSH(shortener->kept, step);
}

static void keep_after_work(Shortener *shortener, Step step, int64_t work) {
    const int64_t most = UINT32_MAX / 2;
    uint32_t cost = shortener->shortening->step_cost;
    for (; work > most; work -= most) {
        keep(shortener, (Step){(uint32_t)most + cost, .role = STEP_WORKS});
        shortener->dropped_cost -= cost;
    }
    step.work = work > 0 ? (uint32_t)work + cost : 0;
    shortener->dropped_cost -= work > 0 ? cost : 0;
    keep(shortener, step);
}

/* The nth block replaces the chosen one with a chance of 1 in n, which is fair to them all. */
static void begin_block(Shortener *shortener) {
    BlockWindow *window = &shortener->window;
    window->is_choosing = random_below(&shortener->random, ++window->blocks) == 0;
    window->chosen.count = window->is_choosing ? 0 : window->chosen.count;
    window->room_in_block = BLOCK_STEPS;
}

/* A window that has ended early keeps that much less of its block. */
static void trim_chosen(Shortener *shortener) {
    Steps *chosen = &shortener->window.chosen;
    double room = (double)chosen->count * shortener->window.blocks / factor_of(shortener);
    double chance = random_fraction(&shortener->random);
    OpenHolds holds = {.count = 0};
    size_t count = 0;
    for (size_t i = 0; i < chosen->count; i++) {
        Step *step = &chosen->items[count];
        *step = chosen->items[i];
        int size = step->role == STEP_TAKES ? 2 : step->role == STEP_TOUCHES; /* with its give */
        if ((size == 0 || room > chance * size) && follow(&holds, step))
            count++;
        room -= size;
    }
    chosen->count = count;
}

/* Each stratum's steps share what it is owed, in proportion to their own work. A stratum with no
 * step here stays owed, and the others lend it the time. Returns the work that it gave out. */
static int64_t stretch_chosen(Shortener *shortener) {
    const Steps *chosen = &shortener->window.chosen;
    double scales[STRATA] = {0};
    OpenHolds holds = {.count = 0};
    for (size_t i = 0; i < chosen->count; follow(&holds, &chosen->items[i++]))
        scales[stratum_of(&holds)] += chosen->items[i].work;
    double claims = 0;
    for (size_t i = 0; i < STRATA; i++) {
        double claim = scales[i] > 0 ? fmax((double)shortener->owed[i], 1) : 0;
        scales[i] = claim / fmax(scales[i], 1);
        claims += claim;
    }
    double share = fmax((double)shortener->window.work, 0) / fmax(claims, 1);
    int64_t given = 0;
    for (size_t i = 0; i < chosen->count; follow(&holds, &chosen->items[i++])) {
        Step step = chosen->items[i];
        int64_t work = (int64_t)(step.work * scales[stratum_of(&holds)] * share);
        keep_after_work(shortener, step, work);
        shortener->owed[stratum_of(&holds)] -= work;
        given += work;
    }
    return given;
}

/* One commit stands for all of the window's. */
static void close_window(Shortener *shortener) {
    BlockWindow *window = &shortener->window;
    if (!window->is_open)
        return;
    if (window->blocks < factor_of(shortener))
        trim_chosen(shortener);
    int64_t left = window->work - stretch_chosen(shortener);
    shortener->owed[0] -= left;
    Step last = {.detail = window->commits, .role = window->commits ? STEP_COMMITS : STEP_WORKS};
    if (window->commits > 0 || left + window->long_work > 0)
        keep_after_work(shortener, last, left + window->long_work);
    keep(shortener, (Step){0, (uint32_t)(shortener->time >> 32), (uint32_t)shortener->time,
                           .role = STEP_TELLS_TIME});
    window->chosen.count = 0;
    *window = (BlockWindow){.chosen = window->chosen};
}

static uint32_t first_contested_lock(const OpenHolds *holds) {
    for (size_t i = 0; i < holds->count; i++)
        if (holds->takes[i]->is_contested)
            return holds->takes[i]->object;
    return 0;
}

/* It goes before the window's events, so it has to say itself when it fell, and under what. */
static void keep_sample(Shortener *shortener, Step sample, const OpenHolds *holds) {
    const BlockWindow *window = &shortener->window;
    double ticks = fmax((double)(window->work + window->long_work), 0);
    sample.detail += (uint32_t)fmin(ticks * shortener->shortening->ns_per_tick / 1e3, UINT32_MAX);
    sample.work = sample.work ? sample.work : first_contested_lock(holds);
    keep(shortener, sample);
}

/* Up to `most` of it is to be shared out, and that is returned. */
HOT_INLINE int64_t add_work(Shortener *shortener, const Step *step, size_t stratum, int64_t most) {
    int64_t work = net_work(shortener, step);
    shortener->dropped_cost += step->work - work;
    shortener->time += step->work;
    if (UNLIKELY(work > most)) {
        shortener->window.long_work += work - most;
        work = most;
    }
    shortener->window.work += work;
    shortener->owed[stratum] += work;
    return work;
}

/* Work that has been stretched is long already. */
HOT_INLINE int64_t most_to_share(const Shortener *shortener, const OpenHolds *holds) {
    return shortener->is_halving || holds->count > 0 ? INT64_MAX : shortener->shortening->long_work;
}

/* In the chosen block a step's work is net, and never 0, since it serves as a weight. */
HOT_INLINE void add_lock_step(Shortener *shortener, const Step *step, OpenHolds *holds) {
    BlockWindow *window = &shortener->window;
    int64_t work = add_work(shortener, step, stratum_of(holds), most_to_share(shortener, holds));
    if (UNLIKELY(window->is_choosing)) {
        Step weighed = *step;
        weighed.work = work > 0 ? (uint32_t)work : 1;
        shortener->has_failed |= !ARRAY_PUSH(window->chosen, weighed);
    }
    window->room_in_block--;
    follow(holds, step);
}

/* A commit that has been through here before comes after its window's lump of work, and takes no
 * room. */
static void add_other_step(Shortener *shortener, const Step *step, const OpenHolds *holds) {
    if (step->role == STEP_TELLS_TIME) {
        shortener->time = key_of_pair(step->object, step->detail);
    } else if (step->role == STEP_SAMPLES) {
        keep_sample(shortener, *step, holds);
    } else {
        bool is_lump = step->role == STEP_WORKS || shortener->is_halving;
        add_work(shortener, step, stratum_of(holds), is_lump ? 0 : most_to_share(shortener, holds));
        shortener->window.commits += commits_in(*step);
        shortener->window.room_in_block -= !is_lump;
    }
}

HOT_INLINE bool is_note(const Step *step) {
    return step->role >= STEP_WORKS;
}

/* A full window stays open for the notes that follow it, and its commit. */
HOT_INLINE void add_piece(Shortener *shortener, const Step *steps, size_t count) {
    BlockWindow *window = &shortener->window;
    bool takes_room = !is_note(steps) && !(shortener->is_halving && steps->role == STEP_COMMITS);
    if (UNLIKELY(window->room_in_block <= 0) && takes_room) {
        if (window->blocks >= factor_of(shortener) || window->commits > UINT32_MAX / 2)
            close_window(shortener);
        begin_block(shortener);
    }
    window->is_open = true;
    OpenHolds holds;
    holds.count = 0;
    for (const Step *step = steps; step < steps + count; step++)
        if (LIKELY(is_of_lock(step)))
            add_lock_step(shortener, step, &holds);
        else
            add_other_step(shortener, step, &holds);
}

HOT_INLINE bool may_be_in_piece(const Step *step) {
    return step->role == STEP_TAKES || step->role == STEP_TOUCHES ? step->is_common
                                                                  : step->role != STEP_BORDER;
}

/* The number of steps in the piece that begins here. 0 if none does. */
HOT_INLINE size_t measure_piece(const Shortener *shortener, const Step *steps, size_t count) {
    if (is_note(steps))
        return shortener->window.is_open || shortener->is_halving;
    OpenHolds holds;
    holds.count = 0;
    int64_t work_left = shortener->is_halving ? INT64_MAX / 2 : shortener->shortening->long_work;
    for (size_t i = 0; i < count; i++) {
        const Step *step = &steps[i];
        work_left -= i > 0 ? net_work(shortener, step) : 0;
        if (i == MOST_PIECE_STEPS || work_left < 0 || !may_be_in_piece(step) ||
            (is_of_lock(step) && !follow(&holds, step)))
            return 0;
        if (holds.count == 0)
            return i + 1;
    }
    return UNFINISHED;
}

static void add_border(Shortener *shortener, Step step) {
    close_window(shortener);
    if (step.role == STEP_TELLS_TIME)
        shortener->time = key_of_pair(step.object, step.detail);
    else if (step.role != STEP_SAMPLES)
        shortener->time += step.work;
    shortener->borders += !is_note(&step);
    step.is_common = false;
    keep(shortener, step);
}

size_t shortener_add(Shortener *shortener, const Step *steps, size_t count, bool are_last) {
    size_t done = 0;
    while (done < count) {
        size_t length = measure_piece(shortener, steps + done, count - done);
        if (length == UNFINISHED && !are_last)
            return done;
        if (length == 0 || length == UNFINISHED) {
            add_border(shortener, steps[done++]);
        } else {
            add_piece(shortener, steps + done, length);
            done += length;
        }
    }
    if (are_last)
        close_window(shortener);
    return done;
}

void shortener_halve(Shortener *shortener) {
    Shortener again = {shortener->shortening, .is_halving = true,
                       .random = {random_bits(&shortener->random)}};
    shortener_add(&again, shortener->kept.items, shortener->kept.count, true);
    Steps old = shortener->kept;
    shortener->kept = again.kept;
    again.kept = old;
    shortener->dropped_cost += again.dropped_cost;
    shortener->has_failed |= again.has_failed;
    shortener_free(&again);
}

void shortener_free(Shortener *shortener) {
    free(shortener->kept.items);
    free(shortener->window.chosen.items);
}
