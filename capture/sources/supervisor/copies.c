/* Makes copies of stopped threads, and tells those what it knows of the code that they run. */
#include <sys/mman.h>

#include "capture/launch/cost_loops.h"
#include "capture/sources/supervisor/events.h"
#include "capture/sources/supervisor/holds.h"
#include "capture/sources/supervisor/implant.h"
#include "capture/sources/supervisor/sampling.h"
#include "capture/sources/supervisor/threads.h"

/* The first bursts and searches come before the program has earned any time for them. */
enum { FIRST_CREDIT_NS = 10 * MILLISECOND };

static bool read_clock(ThreadCopy *copy) {
    const Process *process = thread_of(copy)->process;
    const Implant *implant = thread_of(copy)->supervisor->implant;
    if (process->implant && copy->registers.pc == process->implant)
        return copy_give_time(copy, copy_argument(copy, 1), (clockid_t)copy_argument(copy, 0), 1);
    return process->implant && copy->registers.pc == process->vdso + implant->day_routine &&
           copy_give_time(copy, copy_argument(copy, 0), CLOCK_REALTIME, MICROSECOND);
}

CodePlace place_of(const ThreadCopy *copy, uint64_t pc) {
    return code_at(&thread_of(copy)->supervisor->sampler->code, thread_of(copy), pc + 1);
}

static bool is_library(const ThreadCopy *copy, uint64_t pc) {
    return place_of(copy, pc).is_library;
}

static LockTestResult know_atomic(const ThreadCopy *copy) {
    CodePlace place = place_of(copy, copy->last->pc);
    if (place.atomics == ATOMICS_END_READING)
        holds_learn_release(thread_of(copy)->supervisor->holds, thread_of(copy), copy->last->pc);
    if (place.java && jvm_has_taken_monitor(thread_of(copy)->process->jvm, copy))
        return TEST_SHOWS_LOCK;
    if (place.atomics == ATOMICS_OF_GO_MUTEX &&
        (copy->touch.after & ~copy->touch.before & GO_MUTEX_LOCKED))
        return TEST_SHOWS_LOCK;
    if (thread_of(copy)->process->jvm && holds_know_take(thread_of(copy), copy->touch))
        return TEST_SHOWS_LOCK;
    return place.java || place.atomics == ATOMICS_UNKNOWN ? TEST_SHOWS_NOTHING : TEST_SHOWS_NO_LOCK;
}

static bool make_swap_fail(ThreadCopy *copy) {
    CopyMark start;
    copy_mark(copy, &start);
    bool is_done = copy_step(copy) == STEP_DONE;
    Touch word = copy->touch;
    copy_rewind(copy, &start);
    return is_done && copy_set_word(copy, word, word.before + 1) && copy_step(copy) == STEP_DONE &&
           copy->touch.after == copy->touch.before;
}

/* The JVM only records what has been inlined at calls. So this goes on to the call that would deal
 * with a collision. */
static bool would_spread(ThreadCopy *copy) {
    enum { STEPS_TO_CALL = 100 };
    if (!thread_of(copy)->process->jvm)
        return false;
    CopyMark start;
    copy_mark(copy, &start);
    bool goes_on = make_swap_fail(copy);
    for (int step = 0; goes_on && copy->last->action != DO_CALL; step++)
        goes_on = step < STEPS_TO_CALL && copy_step(copy) == STEP_DONE;
    bool spreads = goes_on && place_of(copy, copy->last->pc + copy->last->length - 1).atomics ==
                                  ATOMICS_SPREAD;
    copy_rewind(copy, &start);
    return spreads;
}

/* Only what is used of it takes any memory. */
static void *reserve(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

Sampling *sampler_open(Observation *observation) {
    Sampling *sampler = calloc(1, sizeof *sampler);
    if (!sampler)
        return NULL;
    sampler->profile = &observation->profile;
    sampler->samples = reserve(SAMPLE_ROOM * sizeof *sampler->samples);
    sampler->profile->accesses = sampler->accesses =
        reserve(ACCESS_ROOM * sizeof *sampler->accesses);
    sampler->profile->access_room = ACCESS_ROOM;
    if (!code_open(&sampler->code, observation) || !sampler->samples || !sampler->accesses ||
        !(sampler->copy = copy_new())) {
        sampler_close(sampler);
        return NULL;
    }
    sampler->copy->read_clock = read_clock;
    sampler->burst.cycle_ns = (float)calibrate_cycle_ns();
    sampler->burst.atomic_ns = (float)steps_from_ticks(observation->facts.costs.usual.atomic_cost);
    sampler->burst.is_library = is_library;
    sampler->burst.know_atomic = know_atomic;
    sampler->burst.would_spread = would_spread;
    sampler->burst_credit_ns = sampler->search_credit_ns = FIRST_CREDIT_NS;
    sampler->due_in_ns = PERIOD_NS / 2;
    sampler->ticks_since_spin = UINT16_MAX;
    observation->history.is_sampled = true;
    return sampler;
}

void sampler_close(Sampling *sampler) {
    if (!sampler)
        return;
    if (sampler->samples)
        munmap(sampler->samples, SAMPLE_ROOM * sizeof *sampler->samples);
    if (sampler->accesses)
        munmap(sampler->accesses, ACCESS_ROOM * sizeof *sampler->accesses);
    if (sampler->copy)
        copy_free(sampler->copy);
    code_close(&sampler->code);
    free(sampler);
}

ThreadCopy *sampler_copy(Supervisor *supervisor, Tracee *thread) {
    Sampling *sampler = supervisor->sampler;
    Registers registers;
    if (!traced_registers(thread->id, &registers) || !events_number(supervisor, thread))
        return NULL;
    code_refresh(&sampler->code, thread);
    supervisor->has_go |= thread->process->is_go;
    sampler->burst.own_code_start = thread->process->implant;
    sampler->burst.own_code_end = thread->process->implant + SMALLEST_PAGE_BYTES;
    copy_begin(sampler->copy, &registers, thread_read, thread);
    return sampler->copy;
}
