#include "sim/shortener.h"

#include <math.h>
#include <stdlib.h>

#include "base/compiler.h"
#include "base/number_map.h"

enum { BLOCK_STEPS = 96, MOST_PIECE_STEPS = 2000, DEEPEST = 16 };

/* Work is unusual beyond so many times its account's mean. */
static const double TIMES_THE_MEAN = 12;

#define UNFINISHED SIZE_MAX

typedef struct {
    const ThreadStep *takes[DEEPEST];
    size_t count;
} OpenHolds;

/* Returns false if they nest too deeply, or if a give is of a lock that is not among them. */
HOT_INLINE bool follow(OpenHolds *holds, const ThreadStep *step) {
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

HOT_INLINE Account *account_of(const Shortener *shortener, const OpenHolds *holds) {
    return &shortener->accounts.items[holds->count ? holds->takes[holds->count - 1]->account : 0];
}

/* Returns false if memory runs out. */
HOT_INLINE bool open_accounts(Shortener *shortener, size_t last) {
    while (UNLIKELY(last >= shortener->accounts.count))
        if ((shortener->has_failed |= !ARRAY_PUSH(shortener->accounts, (Account){0})))
            return false;
    return true;
}

#define FOR_EACH_ACCOUNT(account, shortener)                                                       \
    for (Account * (account) = (shortener)->accounts.items;                                        \
         (account) < (shortener)->accounts.items + (shortener)->accounts.count; (account)++)

HOT_INLINE bool is_of_lock(const ThreadStep *step) {
    return step->role >= STEP_TAKES && step->role <= STEP_TOUCHES;
}

/* It may be negative, since the cost is a mean. */
HOT_INLINE int64_t net_work(const Shortener *shortener, const ThreadStep *step) {
    return step->work > 0 ? (int64_t)step->work - shortener->shortening->step_cost : 0;
}

static uint32_t factor_of(const Shortener *shortener) {
    return shortener->is_halving ? 2 : shortener->shortening->factor;
}

static void keep(Shortener *shortener, ThreadStep step) {
    shortener->has_failed |= !ARRAY_PUSH(shortener->kept, step);
}

static void keep_after_work(Shortener *shortener, ThreadStep step, int64_t work) {
    const int64_t most = UINT32_MAX / 2;
    uint32_t cost = shortener->shortening->step_cost;
    for (; work > most; work -= most) {
        keep(shortener, (ThreadStep){(uint32_t)most + cost, .role = STEP_WORKS});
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
    ThreadSteps *chosen = &shortener->window.chosen;
    double room = (double)chosen->count * shortener->window.blocks / factor_of(shortener);
    double chance = random_fraction(&shortener->random);
    OpenHolds holds = {.count = 0};
    size_t count = 0;
    for (size_t i = 0; i < chosen->count; i++) {
        ThreadStep *step = &chosen->items[count];
        *step = chosen->items[i];
        int size = step->role == STEP_TAKES ? 2 : step->role == STEP_TOUCHES; /* with its give */
        if ((size == 0 || room > chance * size) && follow(&holds, step))
            count++;
        room -= size;
    }
    chosen->count = count;
}

static void weigh_chosen(Shortener *shortener) {
    const ThreadSteps *chosen = &shortener->window.chosen;
    FOR_EACH_ACCOUNT (account, shortener)
        account->weight = account->steps = 0;
    OpenHolds holds = {.count = 0};
    for (size_t i = 0; i < chosen->count; follow(&holds, &chosen->items[i++])) {
        account_of(shortener, &holds)->steps++;
        account_of(shortener, &holds)->weight += chosen->items[i].work;
    }
}

static void learn_what_is_usual(Shortener *shortener) {
    weigh_chosen(shortener);
    FOR_EACH_ACCOUNT (account, shortener)
        if (account->steps > 0)
            account->most_usual = (int64_t)(TIMES_THE_MEAN * account->weight / account->steps);
}

/* A lump is as long as those that were saved, by their mean square, on which queues depend. Work
 * may not pass a border, so there it is all paid out, in a shorter lump or with the usual work. */
static void plan_lumps(Shortener *shortener, Account *account, bool is_at_border) {
    double saved = (double)account->saved;
    double due = saved > 0 ? saved * saved / account->saved_squares / factor_of(shortener) : 0;
    account->lumps = (uint32_t)fmin(is_at_border && saved > 0 ? fmax(due, 1) : due, account->steps);
    if (account->lumps == 0 && !is_at_border)
        return;
    account->lump = account->lumps ? account->saved / account->lumps : 0;
    account->lump_credit = account->lumps ? random_below(&shortener->random, account->steps) : 0;
    int64_t rest = account->saved - account->lump * account->lumps;
    account->owed += rest;
    shortener->window.work += rest;
    account->saved = 0;
    account->saved_squares = 0;
}

/* The lumps are spread evenly over the account's steps. */
static int64_t next_lump(Account *account) {
    if (account->lumps == 0 || (account->lump_credit += account->lumps) < account->steps)
        return 0;
    account->lump_credit -= account->steps;
    return account->lump;
}

/* Each account's steps share what it is owed, in proportion to their own work. An account with no
 * step here stays owed, and the others lend it the time. Returns the work that is left over. */
static int64_t stretch_chosen(Shortener *shortener, bool is_at_border) {
    const ThreadSteps *chosen = &shortener->window.chosen;
    double claims = 0;
    FOR_EACH_ACCOUNT (account, shortener) {
        plan_lumps(shortener, account, is_at_border);
        double claim = account->steps > 0 ? fmax((double)account->owed, 1) : 0;
        account->scale = claim / fmax(account->weight, 1);
        claims += claim;
    }
    int64_t left = shortener->window.work;
    double share = fmax((double)left, 0) / fmax(claims, 1);
    OpenHolds holds = {.count = 0};
    for (size_t i = 0; i < chosen->count; follow(&holds, &chosen->items[i++])) {
        Account *account = account_of(shortener, &holds);
        int64_t work = (int64_t)(chosen->items[i].work * account->scale * share);
        keep_after_work(shortener, chosen->items[i], work + next_lump(account));
        account->owed -= work;
        left -= work;
    }
    return left;
}

/* One commit stands for all of the window's. */
static void close_window(Shortener *shortener, bool is_at_border) {
    BlockWindow *window = &shortener->window;
    if (!window->is_open || shortener->has_failed)
        return;
    learn_what_is_usual(shortener);
    if (window->blocks < factor_of(shortener)) {
        trim_chosen(shortener);
        weigh_chosen(shortener);
    }
    int64_t left = stretch_chosen(shortener, is_at_border);
    shortener->accounts.items[0].owed -= left;
    ThreadStep last = {.detail = window->commits,
                       .role = window->commits ? STEP_COMMITS : STEP_WORKS};
    if (window->commits > 0 || left + window->long_work > 0)
        keep_after_work(shortener, last, left + window->long_work);
    keep(shortener, (ThreadStep){0, (uint32_t)(shortener->time >> 32), (uint32_t)shortener->time,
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

/* A sample is kept at once, ahead of the steps that its window will keep. So it has to say itself
 * when it fell, and under what. */
static void keep_sample(Shortener *shortener, ThreadStep sample, const OpenHolds *holds) {
    const BlockWindow *window = &shortener->window;
    double ticks = fmax((double)(window->work + window->long_work), 0);
    sample.detail += (uint32_t)fmin(ticks * shortener->shortening->ns_per_tick / 1e3, UINT32_MAX);
    sample.work = sample.work ? sample.work : first_contested_lock(holds);
    keep(shortener, sample);
}

/* Up to `most` of it is to be shared out, and that is returned. The rest goes at the window's end.
 */
HOT_INLINE int64_t add_work(Shortener *shortener, const ThreadStep *step, Account *account,
                            int64_t most) {
    int64_t work = net_work(shortener, step);
    shortener->dropped_cost += step->work - work;
    shortener->time += step->work;
    if (UNLIKELY(work > most)) {
        shortener->window.long_work += work - most;
        work = most;
    }
    if (UNLIKELY(work > account->most_usual) && account->most_usual > 0) {
        int64_t excess = work - account->most_usual;
        account->saved += excess;
        account->saved_squares += (double)excess * (double)excess;
        work = account->most_usual;
    }
    shortener->window.work += work;
    account->owed += work;
    return work;
}

/* Only work between holds may be long work, and not once it has been stretched. */
HOT_INLINE int64_t most_to_share(const Shortener *shortener, const OpenHolds *holds) {
    return shortener->is_halving || holds->count > 0 ? INT64_MAX : shortener->shortening->long_work;
}

/* In the chosen block a step's work is net, and never 0, since it serves as a weight. */
HOT_INLINE void add_lock_step(Shortener *shortener, const ThreadStep *step, OpenHolds *holds) {
    BlockWindow *window = &shortener->window;
    int64_t work =
        add_work(shortener, step, account_of(shortener, holds), most_to_share(shortener, holds));
    if (UNLIKELY(window->is_choosing)) {
        ThreadStep weighed = *step;
        weighed.work = work > 0 ? (uint32_t)work : 1;
        shortener->has_failed |= !ARRAY_PUSH(window->chosen, weighed);
    }
    window->room_in_block--;
    follow(holds, step);
}

/* In halving, a commit comes after its window's long work, and takes no room. */
static void add_other_step(Shortener *shortener, const ThreadStep *step, const OpenHolds *holds) {
    if (step->role == STEP_TELLS_TIME) {
        shortener->time = key_of_pair(step->object, step->detail);
    } else if (step->role == STEP_SAMPLES) {
        keep_sample(shortener, *step, holds);
    } else {
        bool is_lump = step->role == STEP_WORKS || shortener->is_halving;
        add_work(shortener, step, account_of(shortener, holds),
                 is_lump ? 0 : most_to_share(shortener, holds));
        shortener->window.commits += commits_in(*step);
        shortener->window.room_in_block -= !is_lump;
    }
}

HOT_INLINE bool is_note(const ThreadStep *step) {
    return step->role >= STEP_WORKS;
}

/* A full window stays open for the notes that follow it, and its commit. */
HOT_INLINE void add_piece(Shortener *shortener, const ThreadStep *steps, size_t count) {
    BlockWindow *window = &shortener->window;
    bool takes_room = !is_note(steps) && !(shortener->is_halving && steps->role == STEP_COMMITS);
    if (UNLIKELY(window->room_in_block <= 0) && takes_room) {
        if (window->blocks >= factor_of(shortener) || window->commits > UINT32_MAX / 2)
            close_window(shortener, false);
        begin_block(shortener);
    }
    window->is_open = true;
    OpenHolds holds;
    holds.count = 0;
    for (const ThreadStep *step = steps;
         step < steps + count && open_accounts(shortener, step->account); step++)
        if (LIKELY(is_of_lock(step)))
            add_lock_step(shortener, step, &holds);
        else
            add_other_step(shortener, step, &holds);
}

HOT_INLINE bool may_be_in_piece(const ThreadStep *step) {
    return step->role == STEP_TAKES || step->role == STEP_TOUCHES ? step->is_common
                                                                  : step->role != STEP_BORDER;
}

/* The number of steps in the piece that begins here. 0 if none does. */
HOT_INLINE size_t measure_piece(const Shortener *shortener, const ThreadStep *steps, size_t count) {
    if (is_note(steps))
        return shortener->window.is_open || shortener->is_halving;
    OpenHolds holds;
    holds.count = 0;
    int64_t work_left = shortener->is_halving ? INT64_MAX / 2 : shortener->shortening->long_work;
    for (size_t i = 0; i < count; i++) {
        const ThreadStep *step = &steps[i];
        work_left -= i > 0 ? net_work(shortener, step) : 0;
        if (i == MOST_PIECE_STEPS || work_left < 0 || !may_be_in_piece(step) ||
            (is_of_lock(step) && !follow(&holds, step)))
            return 0;
        if (holds.count == 0)
            return i + 1;
    }
    return UNFINISHED;
}

static void add_border(Shortener *shortener, ThreadStep step) {
    close_window(shortener, true);
    if (step.role == STEP_TELLS_TIME)
        shortener->time = key_of_pair(step.object, step.detail);
    else if (step.role != STEP_SAMPLES)
        shortener->time += step.work;
    shortener->borders += !is_note(&step);
    step.is_common = false;
    keep(shortener, step);
}

size_t shortener_add(Shortener *shortener, const ThreadStep *steps, size_t count, bool are_last) {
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
        close_window(shortener, true);
    return done;
}

void shortener_halve(Shortener *shortener) {
    Shortener again = {shortener->shortening, .is_halving = true,
                       .random = {random_bits(&shortener->random)}};
    shortener_add(&again, shortener->kept.items, shortener->kept.count, true);
    ThreadSteps old = shortener->kept;
    shortener->kept = again.kept;
    again.kept = old;
    shortener->dropped_cost += again.dropped_cost;
    shortener->has_failed |= again.has_failed;
    shortener_free(&again);
}

void shortener_free(Shortener *shortener) {
    free(shortener->kept.items);
    free(shortener->accounts.items);
    free(shortener->window.chosen.items);
}
