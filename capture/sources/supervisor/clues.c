/* Looks at threads as they wake, wait and start others. That shows which locks are contended, and
 * which routines only arrange the work. */
#include <sys/syscall.h>

#include "capture/sources/supervisor/holds.h"
#include "capture/sources/supervisor/sampling.h"

enum { MOST_LANDMARKS = 256, MOST_NAMED_LOCKS = 256, SEARCHES_FOR_A_WAITER = 4 };

void search_for_locks(Supervisor *supervisor, Tracee *thread) {
    Sampling *sampler = supervisor->sampler;
    uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    ThreadCopy *copy = sampler_copy(supervisor, thread);
    sampler->searches_left -= sampler->searches_left > 0;
    for (int steps = BURST_STEPS / 2; copy && burst_run_to_take(&sampler->burst, copy, &steps);) {
        RuntimeTask task;
        bool is_new = (!thread->process->is_go || copy->touch.before != 0) &&
                      sampler->burst.accesses->takes != OBJECT_TICKET_LOCK + 1 &&
                      holds_watch(supervisor->holds, thread, copy->touch);
        ThreadSample *sample = is_new && sampler->named_locks < MOST_NAMED_LOCKS
                                   ? begin_sample(sampler, thread, &task)
                                   : NULL;
        if (!sample || task == TASK_SEARCHING)
            continue;
        sampler->named_locks++;
        sample->first_access = keep_accesses(sampler, sample, &sample->access_count);
        keep_sample(sampler, thread, sample);
    }
    sampler->search_credit_ns -= (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);
}

void add_landmark(Supervisor *supervisor, Tracee *thread) {
    Sampling *sampler = supervisor->sampler;
    RuntimeTask task;
    ThreadSample *sample =
        sampler_copy(supervisor, thread) ? begin_sample(sampler, thread, &task) : NULL;
    if (!sample || thread_at(supervisor->history, thread->number)->keeps_house)
        return;
    thread_at(supervisor->history, thread->number)->keeps_house = task == TASK_WATCHING;
    sampler->searches_left =
        task == TASK_UNLOCKING ? SEARCHES_FOR_A_WAITER : sampler->searches_left;
    bool has_runtime = thread->process->is_go || thread->process->jvm;
    if (sampler->landmark_count >= MOST_LANDMARKS || sample->is_cut_short ||
        (has_runtime && task != TASK_STARTING && task != TASK_AWAITING))
        return;
    sample->is_landmark = true;
    sampler->landmark_count++;
    keep_sample(sampler, thread, sample);
}

bool may_be_landmark(const Sampling *sampler, const Tracee *thread) {
    const Call *call = &thread->call;
    bool is_start = call->asked.number == SYS_clone || call->asked.number == SYS_clone3;
    if (thread->stop != AT_ENTRY)
        return false;
    if (thread->sleep_count <= 2 && call->traits->role == CALL_SLEEP)
        return true;
    if (sampler->search_credit_ns <= 0)
        return false;
    if (thread->process->is_go)
        return is_start || (call->traits->role == CALL_FUTEX && !is_futex_wait(&call->asked));
    return sampler->landmark_count < MOST_LANDMARKS &&
           (is_start ||
            (is_futex_wait(&call->asked) && thread->since_wake_ns > (uint64_t)200 * MICROSECOND));
}
