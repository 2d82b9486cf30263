/* Work is in the sample if it falls in a burst. But a hold that is shorter than a period is kept
 * whole if it began in one, and else left out whole, so that holds have their true lengths. */
#include "capture/sources/valgrind/deep/walk.h"

#include <string.h>

#include "capture/sources/valgrind/deep/entries.h"

enum { MOST_OPEN = 64 };

typedef struct {
    const Entry *entry;
    uint32_t place;
} OpenTake;

typedef struct {
    const Verdicts *verdicts;
    uint32_t shift;
    uint32_t *lengths; /* by entry: for each end of a hold, its steps plus one; else 0 */
    OpenTake open[MOST_OPEN];
    size_t open_count;
    uint64_t clock;
    uint32_t last_site;   /* of a tick */
    uint32_t short_holds; /* that it is in */
    bool keeps_hold;      /* the outermost of those */
} EntryWalk;

static bool begins_hold(const Entry *entry) {
    return entry->type == ENTRY_TAKE || entry->type == EVENT_ACQUIRE;
}

static bool ends_hold(const Entry *entry) {
    return entry->type == ENTRY_GIVE || entry->type == EVENT_RELEASE;
}

static bool is_pair(const Entry *begin, const Entry *end) {
    return begin->object == end->object &&
           (end->type == EVENT_RELEASE
                ? begin->type == EVENT_ACQUIRE
                : begin->type == ENTRY_TAKE && begin->offset == end->offset &&
                      begin->detail == end->detail);
}

static void close_open(EntryWalk *walk, size_t place) {
    memmove(&walk->open[place], &walk->open[place + 1],
            (--walk->open_count - place) * sizeof *walk->open);
}

static void pair_up(EntryWalk *walk, const Entry *entry, uint32_t place) {
    if (entry->type == ENTRY_TAKE && !lock_taken_by(walk->verdicts, entry, &(bool){false}))
        return;
    if (begins_hold(entry) && walk->open_count == MOST_OPEN)
        close_open(walk, 0);
    if (begins_hold(entry))
        walk->open[walk->open_count++] = (OpenTake){entry, place};
    for (size_t i = walk->open_count; ends_hold(entry) && i-- > 0;) {
        if (!is_pair(walk->open[i].entry, entry))
            continue;
        uint64_t length = entry->clock - walk->open[i].entry->clock + 1;
        walk->lengths[walk->open[i].place] = walk->lengths[place] =
            length < UINT32_MAX ? (uint32_t)length : UINT32_MAX;
        close_open(walk, i);
        return;
    }
}

static uint64_t sampled_steps(const EntryWalk *walk, uint64_t from, uint64_t to) {
    if (walk->short_holds > 0)
        return walk->keeps_hold ? to - from : 0;
    return steps_in_bursts(to, walk->shift) - steps_in_bursts(from, walk->shift);
}

static void count_steps(EntryWalk *walk, Stride *stride) {
    const Entry *entry = stride->entry;
    uint64_t clock = entry->clock > walk->clock ? entry->clock : walk->clock;
    uint64_t in_kernel =
        entry->type == ENTRY_KERNEL || entry->type == ENTRY_SKIP ? entry->detail : 0;
    uint64_t entered = clock - walk->clock > in_kernel ? clock - in_kernel : walk->clock;
    stride->steps = sampled_steps(walk, walk->clock, entered);
    stride->kernel_steps = entry->type == ENTRY_SKIP ? 0 : sampled_steps(walk, entered, clock);
    walk->clock = clock;
}

static void follow_holds(EntryWalk *walk, Stride *stride, uint32_t length) {
    const Entry *entry = stride->entry;
    bool is_short = length > 0 && length <= SAMPLE_PERIOD;
    if (is_short && begins_hold(entry) && walk->short_holds++ == 0)
        walk->keeps_hold = is_in_burst(entry->clock, walk->shift);
    stride->is_sampled = walk->short_holds > 0
                             ? walk->keeps_hold
                             : length > 0 || is_in_burst(entry->clock, walk->shift);
    walk->short_holds -= is_short && ends_hold(entry);
    stride->is_long = length > SAMPLE_PERIOD && begins_hold(entry);
    bool is_found = length > 0 && (entry->type == ENTRY_TAKE || entry->type == ENTRY_GIVE);
    stride->lock = is_found ? lock_taken_by(walk->verdicts, entry, &stride->is_reader) : NULL;
}

/* Modules differ in speed. A single tick in another is only a short call, and must not set the
 * speed of all the steps around it. */
static void follow_code(EntryWalk *walk, Stride *stride) {
    const Location *sites = walk->verdicts->log->sites;
    uint32_t site = stride->entry->site;
    if (stride->entry->type != ENTRY_TICK)
        return;
    if (!stride->site || sites[site].module == sites[walk->last_site].module)
        stride->site = site;
    walk->last_site = site;
}

bool walk_thread(const Verdicts *verdicts, const DeepThread *thread, uint32_t shift,
                 StrideVisitor *visit, void *context) {
    EntryReader start = entries_of(verdicts->log, thread);
    EntryWalk walk = {verdicts, shift, calloc(start.count + 1ULL, sizeof(uint32_t)),
                      .clock = thread->first_clock};
    if (!walk.lengths)
        return false;
    EntryReader reader = start;
    for (const Entry *entry; (entry = next_entry(&reader));)
        pair_up(&walk, entry, reader.done - 1);

    reader = start;
    for (Stride stride = {0}; (stride.entry = next_entry(&reader));) {
        count_steps(&walk, &stride);
        follow_holds(&walk, &stride, walk.lengths[reader.done - 1]);
        visit(context, &stride);
        follow_code(&walk, &stride);
    }
    free(walk.lengths);
    return true;
}

/* A lock's own model has the looks and the failed tries at its word. */
EventType access_in(const Verdicts *verdicts, const Stride *stride) {
    const Entry *entry = stride->entry;
    if (!stride->is_sampled || stride->lock || entry->type < ENTRY_ATOMIC ||
        entry->type > ENTRY_GIVE)
        return EVENT_WORK;
    bool is_paired = entry->type == ENTRY_TAKE || entry->type == ENTRY_GIVE;
    if (is_paired ? lock_taken_by(verdicts, entry, &(bool){false}) != NULL
                  : is_on_lock_word(verdicts, entry))
        return EVENT_WORK;
    if (entry->type == ENTRY_READ)
        return EVENT_READ;
    return entry->type == ENTRY_WRITE || (entry->flags & FLAG_PLAIN_STORE) ? EVENT_WRITE
                                                                           : EVENT_ATOMIC;
}
