#include "capture/sources/supervisor/sampler.h"

#include "capture/sources/supervisor/holds.h"
#include "capture/sources/supervisor/sampling.h"
#include "capture/sources/supervisor/spinners.h"

/* A tick cannot be aimed at a shorter run. */
enum { SHORT_RUN_NS = 30 * MICROSECOND };

enum { TICKS_TO_FORGET_SPIN = 64 };

void sampler_begin_turn(Supervisor *supervisor, Tracee *thread) {
    note_moving_on(supervisor->sampler, thread);
}

static bool is_to_be_made_again(const Tracee *thread) {
    return thread->stop == AT_EXIT && thread->call.result < -255;
}

void sampler_before_run(Supervisor *supervisor, Tracee *thread) {
    if (is_to_be_made_again(thread))
        return;
    Sampling *sampler = supervisor->sampler;
    if (thread->has_just_woken && sampler->search_credit_ns > 0 &&
        (!thread->process->is_go || sampler->searches_left > 0))
        search_for_locks(supervisor, thread);
    if (thread->owed_ns > 0)
        pay_sample(supervisor, thread);
    thread->has_just_woken = false;
    thread->owed_ns = 0;
}

uint64_t sampler_shorten_tick(const Sampling *sampler, uint64_t ns) {
    if (sampler->following.sample)
        return (uint64_t)sampler->following.delay_ns;
    return sooner_of(ns, sampler->due_in_ns > 0 ? (uint64_t)sampler->due_in_ns : 0);
}

/* A look is dear in a large program. A spinner stays in its frame, and Go's own spins end in a
 * moment. */
static bool may_spin(const Sampling *sampler, Tracee *thread, const ThreadCopy *copy) {
    enum { FRAME_BYTES = 256 };
    uint64_t moved = copy->registers.general[SP] - thread->spinner.stack_pointer;
    thread->spinner.stack_pointer = copy->registers.general[SP];
    return (moved + FRAME_BYTES < (uint64_t)2 * FRAME_BYTES || thread->spinner.tick_ns ||
            sampler->ticks_since_spin < TICKS_TO_FORGET_SPIN) &&
           !(thread->process->is_go && place_of(copy, copy->registers.pc).is_library);
}

/* A thread that does next to nothing between yields is waiting too. */
static uint64_t look_for_spin(Supervisor *supervisor, Tracee *thread, uint64_t ns, bool yields) {
    Sampling *sampler = supervisor->sampler;
    bool is_idle_yield = yields && ns < (uint64_t)5 * MICROSECOND;
    bool is_worth_a_look = !yields || (thread->spinner.sightings == 1 && !thread->process->is_go);
    ThreadCopy *copy = is_worth_a_look ? sampler_copy(supervisor, thread) : NULL;
    Spin spin = {SPIN_NONE};
    if (copy && yields)
        copy->registers.general[AX] = 0;
    if (copy && may_spin(sampler, thread, copy))
        find_spin(copy, &spin);
    if (spin.verdict != SPIN_SURELY && is_idle_yield)
        spin =
            thread->spinner.is_parked ? thread->spinner.spin : (Spin){SPIN_SURELY, .word_count = 0};
    if (spin.verdict == SPIN_SURELY && thread->spinner.sightings > 0 && !yields)
        sampler->ticks_since_spin = 0;
    thread->has_just_woken |= thread->spinner.is_parked && spin.verdict != SPIN_SURELY;
    return spinners_note_look(supervisor, thread, &spin, ns);
}

/* A search for work is over in a moment, so it is taken off the short runs. */
static uint64_t without_searching(Sampling *sampler, uint64_t ns) {
    uint64_t searching_ns = ns < SHORT_RUN_NS ? sooner_of(ns, sampler->searching_ns) : 0;
    sampler->searching_ns -= searching_ns;
    return ns - searching_ns;
}

uint64_t sampler_after_run(Supervisor *supervisor, Tracee *thread, uint64_t ns, bool yields) {
    enum { NEAR_NS = 10 * MICROSECOND };
    Sampling *sampler = supervisor->sampler;
    if (thread->state != THREAD_READY)
        return ns;
    if (sampler->following.sample)
        look_again(supervisor, thread, ns);
    bool is_tick = thread->stop == AT_TICK;
    bool is_due = sampler->due_in_ns - (int64_t)ns < NEAR_NS && !sampler->following.sample;
    if (yields || (is_tick && (is_due || thread->spinner.tick_ns ||
                               sampler->ticks_since_spin++ < TICKS_TO_FORGET_SPIN)))
        ns = look_for_spin(supervisor, thread, ns, yields);
    sampler->due_in_ns -= (int64_t)ns;
    if (is_due && !is_tick && ns >= (uint64_t)2 * SHORT_RUN_NS) /* its tick came too late */
        sampler->due_in_ns = random_below(&supervisor->random, (uint32_t)ns);
    else if (is_due && thread->spinner.sightings == 0 && !is_tick)
        thread->owed_ns += draw_next_sample(supervisor);
    else if (is_due && thread->spinner.sightings == 0 && sampler_copy(supervisor, thread))
        sample_code(supervisor, thread, draw_next_sample(supervisor));
    return without_searching(sampler, ns) / runtime_count_like_compilers(thread);
}

void sampler_before_call(Supervisor *supervisor, Tracee *thread) {
    Sampling *sampler = supervisor->sampler;
    note_moving_on(sampler, thread);
    thread->sleep_count += thread->call.traits->role == CALL_SLEEP;
    if (may_be_landmark(sampler, thread)) {
        uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        add_landmark(supervisor, thread);
        sampler->search_credit_ns -= (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns) / 4;
    }
}

void sampler_after_call(Supervisor *supervisor, Tracee *thread, uint64_t ns) {
    Sampling *sampler = supervisor->sampler;
    RuntimeTask task;
    /* Go may be handing a lock to a goroutine that this thread will run, or take after a nap. */
    thread->has_just_woken |=
        thread->process->is_go && (thread->call.traits->role == CALL_FUTEX ||
                                   (thread->call.traits->role == CALL_SLEEP &&
                                    thread->timeout.ns < (uint64_t)60 * MICROSECOND));
    if ((sampler->due_in_ns -= (int64_t)ns) > 0 || ns == 0 || !sampler_copy(supervisor, thread))
        return;
    ThreadSample *sample = begin_sample(sampler, thread, &task);
    if (!sample)
        return;
    sample->kernel_ns = (float)draw_next_sample(supervisor);
    sample->call = (int32_t)thread->call.asked.number;
    holds_look(supervisor, thread);
    holds_add_to_sample(supervisor->holds, thread, sample);
    keep_sample(sampler, thread, sample);
}

bool sampler_is_following(const Sampling *sampler) {
    return sampler->following.sample;
}
