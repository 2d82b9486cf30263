/* Takes a sample, with its stack, its burst and the later looks that time that. */
#include "capture/sources/supervisor/holds.h"
#include "capture/sources/supervisor/sampling.h"
#include "capture/sources/supervisor/stacks.h"
#include "capture/sources/supervisor/threads.h"

/* Of the program's own time, the most that bursts may take, and searches for contended locks. */
static const double BURSTS_SHARE = 0.2, SEARCHES_SHARE = 0.05;

ThreadSample *begin_sample(Sampling *sampler, Tracee *thread, RuntimeTask *task) {
    if (sampler->sample_count == SAMPLE_ROOM)
        return NULL;
    ThreadSample *sample = &sampler->samples[sampler->sample_count];
    *sample =
        (ThreadSample){.process = thread->process->image, .call = NO_CALL, .next_call = NO_CALL};
    thread_kernel_state(thread);
    *task = stack_take(&sampler->code, sampler->copy, sample);
    return sample;
}

void keep_sample(Sampling *sampler, Tracee *thread, const ThreadSample *sample) {
    sampler->sample_count++;
    profile_add(sampler->profile, thread->number, thread->unwritten_ns, sample, 0);
}

static uint64_t translate(Sampling *sampler, ThreadSample *sample, uint64_t address) {
    Tracee *thread = thread_of(sampler->copy);
    uint64_t known_as = address ? code_at(&sampler->code, thread, address).known_as : 0;
    code_add_mapping(thread->process, sample, known_as);
    return known_as;
}

/* Threads do contend for the JVM's counters, but only until it has compiled their code. That takes
 * no longer for it, so a replay must not slow all the work that was done meanwhile. */
static bool is_for_profiling(const ThreadCopy *copy, const SampledAccess *access) {
    Tracee *thread = thread_of(copy);
    return thread->process->jvm && access->sort != ACCESS_ATOMIC &&
           place_of(copy, access->pc).is_profiled &&
           !jvm_has_object_at(thread->process->jvm, thread, access->address);
}

/* A runtime parks a waiter by more code than a test of the lock can follow. */
static bool parks_its_waiters(const ThreadCopy *copy, const SampledAccess *take) {
    if (!take->takes)
        return false;
    CodePlace place = place_of(copy, take->pc);
    return place.java || (thread_of(copy)->process->is_go && place.is_library &&
                          take->takes == OBJECT_QUEUE_LOCK + 1);
}

uint32_t keep_accesses(Sampling *sampler, ThreadSample *sample, uint32_t *count) {
    const Burst *burst = &sampler->burst;
    uint32_t first = sampler->access_count;
    uint16_t kept_as[MOST_ACCESSES + 1] = {0}; /* both counted from 1 */
    for (uint32_t i = 0; i < burst->access_count && sampler->access_count < ACCESS_ROOM; i++) {
        SampledAccess access = burst->accesses[i];
        if (sample->burst_ns > 0 && place_of(sampler->copy, access.pc).task == TASK_SEARCHING)
            break;
        if (is_for_profiling(sampler->copy, &access))
            continue;
        if (parks_its_waiters(sampler->copy, &access))
            access.takes = OBJECT_HEIR_LOCK + 1;
        access.pc = translate(sampler, sample, access.pc + 1) - 1;
        access.caller = translate(sampler, sample, access.caller);
        access.entry = access.entry ? translate(sampler, sample, access.entry + 1) - 1 : 0;
        code_add_mapping(thread_of(sampler->copy)->process, sample, access.address);
        access.address_load = kept_as[access.address_load];
        sampler->accesses[sampler->access_count++] = access;
        kept_as[i + 1] = (uint16_t)(sampler->access_count - first);
    }
    *count = sampler->access_count - first;
    return first;
}

static void add_burst(Supervisor *supervisor, Tracee *thread, ThreadSample *sample) {
    enum { FIRST_DELAY_NS = 20 * MICROSECOND };
    Sampling *sampler = supervisor->sampler;
    Burst *burst = &sampler->burst;
    uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    burst_run(burst, sampler->copy);
    holds_learn_from(supervisor->holds, thread, burst);
    sample->burst_ns = burst->ns;
    sample->first_access = keep_accesses(sampler, sample, &sample->access_count);
    sample->next_call = burst->next_call;
    sampler->burst_count++;
    if (thread->stop == AT_TICK && burst_moves_data(burst)) {
        sampler->following.sample = sample;
        sampler->following.delay_ns = FIRST_DELAY_NS;
        sampler->following.odometer = burst->odometer;
    }
    sampler->burst_credit_ns -= (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);
    thread->last_sample = sample;
    sample->later_beside = SAMPLE_ROOM - 1 - sampler->sample_count;
}

double draw_next_sample(Supervisor *supervisor) {
    Sampling *sampler = supervisor->sampler;
    double period_ns = (double)PERIOD_NS * (1U << sampler->sample_count / SAMPLES_TO_HALVE);
    double ns = period_ns - (double)sampler->due_in_ns;
    sampler->due_in_ns = (int64_t)(period_ns * (0.5 + random_fraction(&supervisor->random)));
    sampler->burst_credit_ns +=
        BURSTS_SHARE * ns / (1U << sampler->burst_count / BURSTS_TO_HALVE % 32);
    sampler->search_credit_ns += SEARCHES_SHARE * ns;
    return ns;
}

void sample_code(Supervisor *supervisor, Tracee *thread, double ns) {
    Sampling *sampler = supervisor->sampler;
    RuntimeTask task;
    ThreadSample *sample = begin_sample(sampler, thread, &task);
    if (sample && task == TASK_SEARCHING)
        sampler->searching_ns += (uint64_t)ns;
    if (!sample || task == TASK_SEARCHING)
        return;
    sample->user_ns = (float)ns;
    holds_look(supervisor, thread);
    holds_add_to_sample(supervisor->holds, thread, sample);
    if (sampler->burst_credit_ns > 0 && task != TASK_COMPILING && !thread->last_sample)
        add_burst(supervisor, thread, sample);
    keep_sample(sampler, thread, sample);
}

void note_moving_on(Sampling *sampler, Tracee *thread) {
    ThreadSample *last = thread->last_sample;
    if (last)
        last->later_beside = sampler->sample_count - 1 - (uint32_t)(last - sampler->samples);
    thread->last_sample = sampler->following.sample = NULL;
}

void pay_sample(Supervisor *supervisor, Tracee *thread) {
    ThreadCopy *copy = sampler_copy(supervisor, thread);
    if (!copy)
        return;
    CopyMark start;
    copy_mark(copy, &start);
    uint32_t steps = 0;
    while (steps < BURST_STEPS / 4 && copy_step(copy) < STEP_YIELDED)
        steps++;
    copy_rewind(copy, &start);
    for (steps = random_below(&supervisor->random, steps + 1); steps > 0; steps--)
        copy_step(copy);
    sample_code(supervisor, thread, thread->owed_ns);
}

void look_again(Supervisor *supervisor, Tracee *thread, uint64_t ns) {
    Sampling *sampler = supervisor->sampler;
    ThreadSample *sample = sampler->following.sample;
    sampler->following.sample = NULL;
    if (thread->stop != AT_TICK || ns < (uint64_t)4 * MICROSECOND ||
        !sampler_copy(supervisor, thread))
        return;
    LaterLook *look = &sample->looks[sample->look_count++];
    look->ns = (float)ns;
    look->progress = burst_look_again(&sampler->burst, sampler->copy, &sampler->following.odometer,
                                      3 * look->ns / sample->burst_ns);
    look->first_access = keep_accesses(sampler, sample, &look->access_count);
    sampler->following.delay_ns *= 1.6;
    sampler->following.sample = sample->look_count < MOST_LOOKS_AGAIN ? sample : NULL;
    sampler->burst_credit_ns -= 4.0 * (double)supervisor->stop_toll_ns;
}
