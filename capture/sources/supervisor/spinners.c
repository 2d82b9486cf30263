#include "capture/sources/supervisor/spinners.h"

#include "capture/sources/supervisor/events.h"
#include "capture/sources/supervisor/threads.h"

/* A spin that is shorter than one such tick costs less than parking would. */
enum { SHORT_TICK_NS = 20 * MICROSECOND, LONGEST_SHORT_TICK_NS = 400 * MICROSECOND };
enum { FIRST_PATIENCE_NS = 50 * MICROSECOND, MOST_PATIENCE_NS = 2 * MILLISECOND };

static void unpark(Supervisor *supervisor, Tracee *thread, uint32_t cause) {
    Spinner *spinner = &thread->spinner;
    if (spinner->is_parked) {
        supervisor->parked--;
        thread->since_wake_ns = 0;
        events_link(supervisor, cause, thread, FLAG_SPUN);
    }
    spinner->is_parked = false;
    spinner->sightings = 0;
}

static void park(Supervisor *supervisor, Tracee *thread, const Spin *spin) {
    Spinner *spinner = &thread->spinner;
    if (!spinner->is_parked) {
        supervisor->parked++;
        spinner->since = thread->clock;
        spinner->patience_ns = FIRST_PATIENCE_NS / 2;
    }
    spinner->is_parked = true;
    spinner->spin = *spin;
    spinner->patience_ns = spin->word_count ? sooner_of(2 * spinner->patience_ns, MOST_PATIENCE_NS)
                                            : (uint64_t)2 * FIRST_PATIENCE_NS;
    thread->clock += spinner->patience_ns;
}

/* A spin began, on average, half-way through the run in which it was first seen. One whose end was
 * not seen is put down to whoever worked last. */
uint64_t spinners_note_look(Supervisor *supervisor, Tracee *thread, const Spin *spin,
                            uint64_t ran_ns) {
    Spinner *spinner = &thread->spinner;
    if (spin->verdict != SPIN_SURELY) {
        unpark(supervisor, thread, supervisor->last_worker);
        spinner->tick_ns = spinner->tick_ns < LONGEST_SHORT_TICK_NS ? spinner->tick_ns * 3 / 2 : 0;
        return ran_ns;
    }
    bool was_watched = spinner->tick_ns > 0;
    spinner->tick_ns = SHORT_TICK_NS;
    if (spinner->sightings++ == 0)
        return was_watched ? ran_ns / 2 : ran_ns;
    park(supervisor, thread, spin);
    return 0;
}

void spinners_note_call(Supervisor *supervisor, Tracee *thread) {
    bool gives_up = is_futex_wait(&thread->call.asked) || thread->call.traits->role == CALL_SLEEP;
    unpark(supervisor, thread, gives_up ? 0 : supervisor->last_worker);
}

/* Threads mostly spin on the same word, so the last one read is kept. */
static bool has_changed(Tracee *thread, Touch *last, const Process **last_process) {
    const Spin *spin = &thread->spinner.spin;
    for (const Touch *word = spin->words; word < spin->words + spin->word_count; word++) {
        if (word->address != last->address || word->size != last->size ||
            thread->process != *last_process) {
            *last = (Touch){word->address, .size = word->size};
            *last_process = thread->process;
            thread_read(thread, word->address, &last->before, word->size);
        }
        if (last->before != word->before)
            return true;
    }
    return false;
}

void spinners_release(Supervisor *supervisor, Tracee *runner) {
    if (runner->spinner.is_parked)
        return;
    supervisor->last_worker = events_number(supervisor, runner);
    Touch last = {0};
    const Process *last_process = NULL;
    for (Tracee *thread = supervisor->threads; thread && supervisor->parked > 0;
         thread = thread->next) {
        if (thread->spinner.is_parked && has_changed(thread, &last, &last_process)) {
            thread->clock = later_of(thread->spinner.since, runner->clock);
            unpark(supervisor, thread, supervisor->last_worker);
        }
    }
}
