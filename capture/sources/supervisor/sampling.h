/* What the parts of the sampler share. */
#pragma once

#include "capture/ahead/burst.h"
#include "capture/sources/supervisor/code.h"
#include "capture/sources/supervisor/sampler.h"

/* Samples and bursts get half as frequent after each so many, so a long run stays small. */
enum { PERIOD_NS = 500 * MICROSECOND, SAMPLES_TO_HALVE = 2560, BURSTS_TO_HALVE = 768 };
enum { SAMPLE_ROOM = 20 * SAMPLES_TO_HALVE, ACCESS_ROOM = 12 * BURSTS_TO_HALVE * MOST_ACCESSES };

struct Sampling {
    Profile *profile;
    CodeIndex code;
    ThreadCopy *copy;
    Burst burst;
    ThreadSample *samples;
    SampledAccess *accesses;
    uint32_t sample_count, access_count, burst_count, landmark_count, named_locks;
    int64_t due_in_ns;
    double burst_credit_ns, search_credit_ns;
    uint32_t ticks_since_spin;
    uint32_t searches_left; /* in a Go program, for the mutex that was last seen to have a waiter */
    uint64_t searching_ns;  /* that samples have shown, and that has yet to be taken off the work */
    struct {
        ThreadSample *sample; /* or NULL */
        double delay_ns;
        Odometer odometer;
    } following;
};

/* The copy's hooks find the supervisor through its thread. */
static inline Tracee *thread_of(const ThreadCopy *copy) {
    return copy->memory.thread;
}

/* copies.c */
CodePlace place_of(const ThreadCopy *copy, uint64_t pc);

/* samples.c. Each that takes a sample needs a copy of the thread. */

/* It is only kept once it is counted. NULL if there is no room. */
ThreadSample *begin_sample(Sampling *sampler, Tracee *thread, RuntimeTask *task);

void keep_sample(Sampling *sampler, Tracee *thread, const ThreadSample *sample);

/* Returns where they are. */
uint32_t keep_accesses(Sampling *sampler, ThreadSample *sample, uint32_t *count);

/* Returns the time that the sample stands for. */
double draw_next_sample(Supervisor *supervisor);

void sample_code(Supervisor *supervisor, Tracee *thread, double ns);

/* From here on, what its last burst was about to use may have been handed on. */
void note_moving_on(Sampling *sampler, Tracee *thread);

/* For a run that ended in a call before its sample. It is taken somewhere in the next run. */
void pay_sample(Supervisor *supervisor, Tracee *thread);

/* The stops come further and further apart, to suit both short arrays and long ones. */
void look_again(Supervisor *supervisor, Tracee *thread, uint64_t ns);

/* clues.c */

/* A thread that has slept for a lock tries for it again as soon as it wakes. */
void search_for_locks(Supervisor *supervisor, Tracee *thread);

/* A routine arranges work if it starts threads or goroutines, or waits for them. */
void add_landmark(Supervisor *supervisor, Tracee *thread);

bool may_be_landmark(const Sampling *sampler, const Tracee *thread);
