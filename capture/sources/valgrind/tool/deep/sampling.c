/* Decides how closely the running thread is watched, and when to think again. */
#include "capture/sources/valgrind/tool/deep/deep.h"

/* The burst halves after so many entries, or after so many steps that were watched closely. */
enum { BUDGET_ENTRIES = 400000, STEPS_PER_ENTRY = 1000, STEPS_BETWEEN_TICKS = 16384 };

static UChar chosen_lines[FILTER_LINES], all_lines[FILTER_LINES], no_lines[FILTER_LINES];

void sampling_init(void) {
    VG_(memset)(all_lines, 1, sizeof all_lines);
}

void sampling_see_stores_at(Addr address) {
    chosen_lines[address / LINE_BYTES % FILTER_LINES] = 1;
}

static void spend(ULong steps) {
    UInt shift = deep->shift;
    deep->spent += steps;
    if (deep->spent > (shift + 1ULL) * BUDGET_ENTRIES * STEPS_PER_ENTRY && shift < MOST_SHIFT)
        atomic_compare_exchange_strong(&deep->shift, &shift, shift + 1);
}

void sampling_spend(ULong entries) {
    spend(entries * STEPS_PER_ENTRY);
}

static void count_steps(ULong clock) {
    ULong steps = clock - smaller(self->last_tick, clock);
    self->last_tick = clock;
    deep->steps += steps;
    caches_count_steps(steps, 0);
    if (self->is_sampling && spaces_are_shared())
        spend(steps);
}

static ULong next_edge_of_burst(ULong clock) {
    ULong period_began = clock - clock % SAMPLE_PERIOD;
    return period_began +
           (is_in_burst(clock, deep->shift) ? (ULong)SAMPLE_PERIOD >> deep->shift : SAMPLE_PERIOD);
}

/* A hold that began in a burst is followed to its end, so that it replays whole. */
void sampling_update(void) {
    ULong clock = clock_now();
    if (deep->runner != self->user) {
        deep->runner = self->user;
        self->turn++;
    }
    count_steps(clock);
    Bool was_sampling = self->is_sampling;
    self->is_sampling = log_is_open() && (is_in_burst(clock, deep->shift) || takes_prolong_burst());
    if (self->is_sampling && !was_sampling) {
        takes_log_open();
        self->next_report = 0;
    }
    Bool sees_all = (self->is_sampling && spaces_are_shared()) || self->waiting.is_attentive;
    running.sees_loads = sees_all && !self->library_stack;
    running.store_filter = self->library_stack ? no_lines : sees_all ? all_lines : chosen_lines;
    ULong next_report = self->is_sampling && !self->waiting.is_confirmed
                            ? self->next_report
                            : clock + STEPS_BETWEEN_TICKS;
    running.next_tick =
        self->library_stack
            ? NEVER
            : smaller(smaller(next_edge_of_burst(clock), next_report), waiting_next_tick());
}

void on_tick(Addr code, ULong pace) {
    waiting_tick(code);
    sampling_update();
    if (!self->is_sampling || running.clock < self->next_report || self->waiting.is_confirmed)
        return;
    log_append(
        (Entry){running.clock, .detail = (UInt)pace, .site = site_of(code), .type = ENTRY_TICK});
    self->next_report = running.clock + STEPS_BETWEEN_TICKS;
    sampling_update();
}

void sampling_add_kernel_time(UInt call, ULong ns) {
    ULong before = clock_now();
    ULong steps = smaller(ns * STEPS_PER_KERNEL_NS, UINT32_MAX);
    count_steps(before);
    caches_count_steps(0, steps);
    clock_set(self->last_tick = before + steps);
    if (self->is_sampling ||
        steps_in_bursts(before + steps, deep->shift) > steps_in_bursts(before, deep->shift)) {
        takes_log_open();
        log_append((Entry){before + steps, .object = call, (UInt)steps, .type = ENTRY_KERNEL});
        sampling_spend(1);
    }
    sampling_update();
}

static Meeting *meeting_at(ULong key) {
    return &deep->meetings[(key * 0x9e3779b97f4a7c15) >> 48];
}

void sampling_lead(ULong key, Bool lets_all_go) {
    *meeting_at(key) = (Meeting){lets_all_go ? key : 0, clock_now()};
}

/* Threads that go on together are put at the same point of their periods. Else each would have
 * other rounds in its sample, and they would seem to take turns. */
Bool sampling_follow(ULong key) {
    const Meeting *meeting = meeting_at(key);
    if (meeting->key != key)
        return False;
    ULong before = clock_now();
    ULong skipped = (meeting->clock + SAMPLE_PERIOD - before % SAMPLE_PERIOD) % SAMPLE_PERIOD;
    count_steps(before);
    takes_log_open();
    clock_set(self->last_tick = before + skipped);
    log_append((Entry){before + skipped, .detail = (UInt)skipped, .type = ENTRY_SKIP});
    self->next_report += skipped;
    sampling_update();
    return True;
}

void sampling_hide(void) {
    running.sees_loads = False;
    running.store_filter = no_lines;
    running.next_tick = NEVER;
}
