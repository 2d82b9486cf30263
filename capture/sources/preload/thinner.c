#include "capture/sources/preload/thinner.h"

#include <math.h>
#include <stdlib.h>

#include "base/number_map.h"

enum { BLOCK_ENTRIES = 96, MOST_PIECE_ENTRIES = 2000, DEEPEST = 16 };

#define UNFINISHED SIZE_MAX

typedef struct {
    const LogEntry *acquisitions[DEEPEST];
    size_t count;
} OpenHolds;

/* Returns false if they nest too deeply, or if a release is of a lock that is not among them. */
HOT_INLINE bool follow(OpenHolds *holds, const LogEntry *entry) {
    if (entry->type == EVENT_ACQUIRE) {
        if (holds->count == DEEPEST)
            return false;
        holds->acquisitions[holds->count++] = entry;
        return true;
    }
    size_t place = holds->count;
    while (place > 0 && holds->acquisitions[place - 1]->object != entry->object)
        place--;
    if (place == 0)
        return false;
    for (; UNLIKELY(place < holds->count); place++)
        holds->acquisitions[place - 1] = holds->acquisitions[place];
    holds->count--;
    return true;
}

HOT_INLINE size_t stratum_of(const OpenHolds *holds) {
    return holds->count ? 1 + holds->acquisitions[holds->count - 1]->detail % (STRATA - 1) : 0;
}

HOT_INLINE bool is_of_lock(const LogEntry *entry) {
    return entry->type == EVENT_ACQUIRE || entry->type == EVENT_RELEASE;
}

/* It may be negative, since the cost is a mean. */
HOT_INLINE int64_t net_work(const Thinner *thinner, const LogEntry *entry) {
    return entry->work > 0 ? (int64_t)entry->work - thinner->flood->event_cost : 0;
}

static uint32_t factor_of(const Thinner *thinner) {
    return thinner->thins_again ? 2 : thinner->flood->factor;
}

static void keep(Thinner *thinner, LogEntry entry) {
    thinner->has_failed |= !ARRAY_PUSH(thinner->kept, entry);
}

static void keep_after_work(Thinner *thinner, LogEntry entry, int64_t work) {
    const int64_t most = UINT32_MAX / 2;
    uint32_t cost = thinner->flood->event_cost;
    for (; work > most; work -= most) {
        keep(thinner, (LogEntry){(uint32_t)most + cost, .type = EVENT_WORK});
        thinner->dropped_cost -= cost;
    }
    entry.work = work > 0 ? (uint32_t)work + cost : 0;
    thinner->dropped_cost -= work > 0 ? cost : 0;
    keep(thinner, entry);
}

/* The nth block replaces the chosen one with a chance of 1 in n, which is fair to them all. */
static void begin_block(Thinner *thinner) {
    BlockWindow *window = &thinner->window;
    window->is_choosing = random_below(&thinner->random, ++window->blocks) == 0;
    window->chosen.count = window->is_choosing ? 0 : window->chosen.count;
    window->room_in_block = BLOCK_ENTRIES;
}

/* A window that has ended early keeps that much less of its block. */
static void trim_chosen(Thinner *thinner) {
    Log *chosen = &thinner->window.chosen;
    double share = (double)thinner->window.blocks / factor_of(thinner);
    size_t holds_left =
        (size_t)(share * (double)chosen->count / 2 + random_fraction(&thinner->random));
    OpenHolds holds = {.count = 0};
    size_t count = 0;
    for (size_t i = 0; i < chosen->count; i++) {
        LogEntry *entry = &chosen->items[count];
        *entry = chosen->items[i];
        bool takes = entry->type == EVENT_ACQUIRE;
        if ((!takes || holds_left > 0) && follow(&holds, entry)) {
            holds_left -= takes;
            count++;
        }
    }
    chosen->count = count;
}

/* Each stratum's entries share what it is owed, in proportion to their own work. A stratum with no
 * entry here stays owed, and the others lend it the time. Returns the work that it gave out. */
static int64_t stretch_chosen(Thinner *thinner) {
    const Log *chosen = &thinner->window.chosen;
    double scales[STRATA] = {0};
    OpenHolds holds = {.count = 0};
    for (size_t i = 0; i < chosen->count; follow(&holds, &chosen->items[i++]))
        scales[stratum_of(&holds)] += chosen->items[i].work;
    double claims = 0;
    for (size_t i = 0; i < STRATA; i++) {
        double claim = scales[i] > 0 ? fmax((double)thinner->owed[i], 1) : 0;
        scales[i] = claim / fmax(scales[i], 1);
        claims += claim;
    }
    double share = fmax((double)thinner->window.work, 0) / fmax(claims, 1);
    int64_t given = 0;
    for (size_t i = 0; i < chosen->count; follow(&holds, &chosen->items[i++])) {
        LogEntry entry = chosen->items[i];
        int64_t work = (int64_t)(entry.work * scales[stratum_of(&holds)] * share);
        entry.flags |= entry.type == EVENT_ACQUIRE ? FLAG_THINNED : 0;
        keep_after_work(thinner, entry, work);
        thinner->owed[stratum_of(&holds)] -= work;
        given += work;
    }
    return given;
}

/* One commit stands for all of the window's. */
static void close_window(Thinner *thinner) {
    BlockWindow *window = &thinner->window;
    if (!window->is_open)
        return;
    if (window->blocks < factor_of(thinner))
        trim_chosen(thinner);
    int64_t left = window->work - stretch_chosen(thinner);
    thinner->owed[0] -= left;
    LogEntry last = {.detail = window->commits,
                     .type = window->commits ? EVENT_COMMIT : EVENT_WORK};
    if (window->commits > 0 || left + window->long_work > 0)
        keep_after_work(thinner, last, left + window->long_work);
    keep(thinner, (LogEntry){0, (uint32_t)(thinner->time >> 32), (uint32_t)thinner->time,
                             .type = LOG_CLOCK});
    window->chosen.count = 0;
    *window = (BlockWindow){.chosen = window->chosen};
}

static uint32_t first_shared_lock(const Thinner *thinner, const OpenHolds *holds) {
    for (size_t i = 0; i < holds->count; i++) {
        LogEntry hold = *holds->acquisitions[i];
        if (!(hold.flags & FLAG_SHARED) &&
            flood_lock_of(thinner->flood, hold)->user == SEVERAL_THREADS)
            return hold.object;
    }
    return 0;
}

/* It goes before the window's events, so it has to say itself when it fell, and under what. */
static void keep_sample(Thinner *thinner, LogEntry sample, const OpenHolds *holds) {
    const BlockWindow *window = &thinner->window;
    double ticks = fmax((double)(window->work + window->long_work), 0);
    sample.detail += whole_microseconds(ticks * thinner->flood->ns_per_tick);
    sample.work = sample.work ? sample.work : first_shared_lock(thinner, holds);
    keep(thinner, sample);
}

/* Up to `most` of it is to be shared out, and that is returned. */
HOT_INLINE int64_t add_work(Thinner *thinner, const LogEntry *entry, size_t stratum, int64_t most) {
    int64_t work = net_work(thinner, entry);
    thinner->dropped_cost += entry->work - work;
    thinner->time += entry->work;
    if (UNLIKELY(work > most)) {
        thinner->window.long_work += work - most;
        work = most;
    }
    thinner->window.work += work;
    thinner->owed[stratum] += work;
    return work;
}

/* Work that has been stretched is long already. */
HOT_INLINE int64_t most_to_share(const Thinner *thinner, const OpenHolds *holds) {
    return thinner->thins_again || holds->count > 0 ? INT64_MAX : thinner->flood->long_work;
}

/* In the chosen block an entry's work is net, and never 0, since it serves as a weight. */
HOT_INLINE void add_lock_entry(Thinner *thinner, const LogEntry *entry, OpenHolds *holds) {
    BlockWindow *window = &thinner->window;
    int64_t work = add_work(thinner, entry, stratum_of(holds), most_to_share(thinner, holds));
    if (UNLIKELY(window->is_choosing))
        thinner->has_failed |=
            !ARRAY_PUSH(window->chosen, (LogEntry){work > 0 ? (uint32_t)work : 1, entry->object,
                                                   entry->detail, entry->type, entry->flags});
    window->room_in_block--;
    follow(holds, entry);
}

/* A commit that has been thinned comes after its window's lump of work, and takes no room. */
static void add_other_entry(Thinner *thinner, const LogEntry *entry, const OpenHolds *holds) {
    if (entry->type == LOG_CLOCK) {
        thinner->time = key_of_pair(entry->object, entry->detail);
    } else if (entry->type == LOG_SAMPLE) {
        keep_sample(thinner, *entry, holds);
    } else {
        bool is_lump = entry->type == EVENT_WORK || thinner->thins_again;
        add_work(thinner, entry, stratum_of(holds), is_lump ? 0 : most_to_share(thinner, holds));
        thinner->window.commits += commits_in(*entry);
        thinner->window.room_in_block -= !is_lump;
    }
}

HOT_INLINE bool is_note(const LogEntry *entry) {
    return entry->type == LOG_CLOCK || entry->type == LOG_SAMPLE || entry->type == EVENT_WORK;
}

/* A full window stays open for the notes that follow it, and its commit. */
HOT_INLINE void add_piece(Thinner *thinner, const LogEntry *entries, size_t count) {
    BlockWindow *window = &thinner->window;
    bool takes_room = !is_note(entries) && !(thinner->thins_again && entries->type == EVENT_COMMIT);
    if (UNLIKELY(window->room_in_block <= 0) && takes_room) {
        if (window->blocks >= factor_of(thinner) || window->commits > UINT32_MAX / 2)
            close_window(thinner);
        begin_block(thinner);
    }
    window->is_open = true;
    OpenHolds holds;
    holds.count = 0;
    for (const LogEntry *entry = entries; entry < entries + count; entry++)
        if (LIKELY(is_of_lock(entry)))
            add_lock_entry(thinner, entry, &holds);
        else
            add_other_entry(thinner, entry, &holds);
}

HOT_INLINE bool may_be_in_piece(const Thinner *thinner, const LogEntry *entry) {
    if (entry->type != EVENT_ACQUIRE)
        return entry->type == EVENT_RELEASE ? entry->flags == 0
                                            : entry->type == EVENT_COMMIT || is_note(entry);
    return thinner->thins_again ? entry->flags & FLAG_THINNED
                                : flood_includes(thinner->flood, *entry);
}

/* The number of entries in the piece that begins here. 0 if none does. */
HOT_INLINE size_t measure_piece(const Thinner *thinner, const LogEntry *entries, size_t count) {
    if (is_note(entries))
        return thinner->window.is_open || thinner->thins_again;
    OpenHolds holds;
    holds.count = 0;
    int64_t work_left = thinner->thins_again ? INT64_MAX / 2 : thinner->flood->long_work;
    for (size_t i = 0; i < count; i++) {
        const LogEntry *entry = &entries[i];
        work_left -= i > 0 ? net_work(thinner, entry) : 0;
        if (i == MOST_PIECE_ENTRIES || work_left < 0 || !may_be_in_piece(thinner, entry) ||
            (is_of_lock(entry) && !follow(&holds, entry)))
            return 0;
        if (holds.count == 0)
            return i + 1;
    }
    return UNFINISHED;
}

static void add_border(Thinner *thinner, LogEntry entry) {
    close_window(thinner);
    if (entry.type == LOG_CLOCK)
        thinner->time = key_of_pair(entry.object, entry.detail);
    else if (entry.type != LOG_SAMPLE)
        thinner->time += entry.work;
    thinner->borders += !is_note(&entry);
    keep(thinner, entry);
}

size_t thinner_add(Thinner *thinner, const LogEntry *entries, size_t count, bool are_last) {
    size_t done = 0;
    while (done < count) {
        size_t length = measure_piece(thinner, entries + done, count - done);
        if (length == UNFINISHED && !are_last)
            return done;
        if (length == 0 || length == UNFINISHED) {
            add_border(thinner, entries[done++]);
        } else {
            add_piece(thinner, entries + done, length);
            done += length;
        }
    }
    if (are_last)
        close_window(thinner);
    return done;
}

void thinner_halve(Thinner *thinner) {
    Thinner again = {thinner->flood, .thins_again = true,
                     .random = {random_bits(&thinner->random)}};
    thinner_add(&again, thinner->kept.items, thinner->kept.count, true);
    Log old = thinner->kept;
    thinner->kept = again.kept;
    again.kept = old;
    thinner->dropped_cost += again.dropped_cost;
    thinner->has_failed |= again.has_failed;
    thinner_free(&again);
}

void thinner_free(Thinner *thinner) {
    free(thinner->kept.items);
    free(thinner->window.chosen.items);
}
