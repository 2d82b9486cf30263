#include "capture/sources/supervisor/sampler.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "capture/launch/cost_loops.h"
#include "capture/sources/supervisor/events.h"
#include "capture/sources/supervisor/holds.h"
#include "capture/sources/supervisor/implant.h"
#include "capture/sources/supervisor/spinners.h"
#include "capture/sources/supervisor/stacks.h"
#include "capture/sources/supervisor/threads.h"

/* Samples and bursts get half as frequent after each so many, so a long run stays small. */
enum { PERIOD_NS = 500 * MICROSECOND, SAMPLES_TO_HALVE = 2560, BURSTS_TO_HALVE = 768 };
enum { SAMPLE_ROOM = 20 * SAMPLES_TO_HALVE, ACCESS_ROOM = 12 * BURSTS_TO_HALVE * MOST_ACCESSES };

/* Of the program's own time, the most that bursts may take, and searches for contended locks. */
static const double BURSTS_SHARE = 0.2, SEARCHES_SHARE = 0.05;
enum {
    FIRST_CREDIT_NS = 10 * MILLISECOND,
    MOST_LANDMARKS = 256,
    MOST_NAMED_LOCKS = 256,
    SEARCHES_FOR_A_WAITER = 4
};

/* A tick cannot be aimed at a shorter run. */
enum { SHORT_RUN_NS = 30 * MICROSECOND };

enum { TICKS_TO_FORGET_SPIN = 64 };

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
static Thread *thread_of(const ThreadCopy *copy) {
    return copy->memory.thread;
}

static bool read_clock(ThreadCopy *copy) {
    const Process *process = thread_of(copy)->process;
    const Implant *implant = thread_of(copy)->supervisor->implant;
    if (process->implant && copy->registers.pc == process->implant)
        return copy_give_time(copy, copy_argument(copy, 1), (clockid_t)copy_argument(copy, 0), 1);
    return process->implant && copy->registers.pc == process->vdso + implant->day_routine &&
           copy_give_time(copy, copy_argument(copy, 0), CLOCK_REALTIME, MICROSECOND);
}

static CodePlace place_of(const ThreadCopy *copy, uint64_t pc) {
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
    return place.atomics == ATOMICS_UNKNOWN ? TEST_SHOWS_NOTHING : TEST_SHOWS_NO_LOCK;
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

ThreadCopy *sampler_copy(Supervisor *supervisor, Thread *thread) {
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

/* It is only kept once it is counted. NULL if there is no room. */
static ThreadSample *begin_sample(Sampling *sampler, Thread *thread, RuntimeTask *task) {
    if (sampler->sample_count == SAMPLE_ROOM)
        return NULL;
    ThreadSample *sample = &sampler->samples[sampler->sample_count];
    *sample =
        (ThreadSample){.process = thread->process->image, .call = NO_CALL, .next_call = NO_CALL};
    thread_kernel_state(thread);
    *task = stack_take(&sampler->code, sampler->copy, sample);
    return sample;
}

static void keep_sample(Sampling *sampler, Thread *thread, const ThreadSample *sample) {
    sampler->sample_count++;
    profile_add(sampler->profile, thread->number, thread->unwritten_ns, sample);
}

static uint64_t translate(Sampling *sampler, ThreadSample *sample, uint64_t address) {
    Thread *thread = thread_of(sampler->copy);
    uint64_t known_as = address ? code_at(&sampler->code, thread, address).known_as : 0;
    code_add_mapping(thread->process, sample, known_as);
    return known_as;
}

/* Threads do contend for the JVM's counters, but only until it has compiled their code. That takes
 * no longer for it, so a replay must not slow all the work that was done meanwhile. */
static bool is_for_profiling(const ThreadCopy *copy, const SampledAccess *access) {
    Thread *thread = thread_of(copy);
    return thread->process->jvm && access->sort != ACCESS_ATOMIC &&
           place_of(copy, access->pc).is_profiled &&
           !jvm_has_object_at(thread->process->jvm, thread, access->address);
}

/* Returns where they are. */
static uint32_t keep_accesses(Sampling *sampler, ThreadSample *sample, uint32_t *count) {
    const Burst *burst = &sampler->burst;
    uint32_t first = sampler->access_count;
    for (uint32_t i = 0; i < burst->access_count && sampler->access_count < ACCESS_ROOM; i++) {
        SampledAccess access = burst->accesses[i];
        if (sample->burst_ns > 0 && place_of(sampler->copy, access.pc).task == TASK_SEARCHING)
            break;
        if (is_for_profiling(sampler->copy, &access))
            continue;
        if (access.takes && place_of(sampler->copy, access.pc).java)
            access.takes = OBJECT_HEIR_LOCK + 1;
        access.pc = translate(sampler, sample, access.pc + 1) - 1;
        access.caller = translate(sampler, sample, access.caller);
        access.entry = access.entry ? translate(sampler, sample, access.entry + 1) - 1 : 0;
        code_add_mapping(thread_of(sampler->copy)->process, sample, access.address);
        sampler->accesses[sampler->access_count++] = access;
    }
    *count = sampler->access_count - first;
    return first;
}

static void add_burst(Supervisor *supervisor, Thread *thread, ThreadSample *sample) {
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

/* Returns the time that the sample stands for. */
static double draw_next_sample(Supervisor *supervisor) {
    Sampling *sampler = supervisor->sampler;
    double period_ns = (double)PERIOD_NS * (1U << sampler->sample_count / SAMPLES_TO_HALVE);
    double ns = period_ns - (double)sampler->due_in_ns;
    sampler->due_in_ns = (int64_t)(period_ns * (0.5 + random_fraction(&supervisor->random)));
    sampler->burst_credit_ns +=
        BURSTS_SHARE * ns / (1U << sampler->burst_count / BURSTS_TO_HALVE % 32);
    sampler->search_credit_ns += SEARCHES_SHARE * ns;
    return ns;
}

static void sample_code(Supervisor *supervisor, Thread *thread, double ns) {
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

/* From here on, what its last burst was about to use may have been handed on. */
static void note_moving_on(Sampling *sampler, Thread *thread) {
    ThreadSample *last = thread->last_sample;
    if (last)
        last->later_beside = sampler->sample_count - 1 - (uint32_t)(last - sampler->samples);
    thread->last_sample = sampler->following.sample = NULL;
}

void sampler_begin_turn(Supervisor *supervisor, Thread *thread) {
    note_moving_on(supervisor->sampler, thread);
}

/* A thread that has slept for a lock tries for it again as soon as it wakes. */
static void search_for_locks(Supervisor *supervisor, Thread *thread) {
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

/* For a run that ended in a call before its sample. It is taken somewhere in the next run. */
static void pay_sample(Supervisor *supervisor, Thread *thread) {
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

static bool is_to_be_made_again(const Thread *thread) {
    return thread->stop == AT_EXIT && thread->call.result < -255;
}

void sampler_before_run(Supervisor *supervisor, Thread *thread) {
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

/* The stops come further and further apart, to suit both short arrays and long ones. */
static void look_again(Supervisor *supervisor, Thread *thread, uint64_t ns) {
    Sampling *sampler = supervisor->sampler;
    ThreadSample *sample = sampler->following.sample;
    sampler->following.sample = NULL;
    if (thread->stop != AT_TICK || ns < 4 * MICROSECOND || !sampler_copy(supervisor, thread))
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

/* A look is dear in a large program. A spinner stays in its frame, and Go's own spins end in a
 * moment. */
static bool may_spin(const Sampling *sampler, Thread *thread, const ThreadCopy *copy) {
    enum { FRAME_BYTES = 256 };
    uint64_t moved = copy->registers.general[SP] - thread->spinner.stack_pointer;
    thread->spinner.stack_pointer = copy->registers.general[SP];
    return (moved + FRAME_BYTES < 2 * FRAME_BYTES || thread->spinner.tick_ns ||
            sampler->ticks_since_spin < TICKS_TO_FORGET_SPIN) &&
           !(thread->process->is_go && place_of(copy, copy->registers.pc).is_library);
}

/* A thread that does next to nothing between yields is waiting too. */
static uint64_t look_for_spin(Supervisor *supervisor, Thread *thread, uint64_t ns, bool yields) {
    Sampling *sampler = supervisor->sampler;
    bool is_idle_yield = yields && ns < 5 * MICROSECOND;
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

uint64_t sampler_after_run(Supervisor *supervisor, Thread *thread, uint64_t ns, bool yields) {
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
    if (is_due && thread->spinner.sightings == 0 && !is_tick)
        thread->owed_ns += draw_next_sample(supervisor);
    else if (is_due && thread->spinner.sightings == 0 && sampler_copy(supervisor, thread))
        sample_code(supervisor, thread, draw_next_sample(supervisor));
    return without_searching(sampler, ns) / runtime_count_like_compilers(thread);
}

/* A routine arranges work if it starts threads or goroutines, or waits for them. */
static void add_landmark(Supervisor *supervisor, Thread *thread) {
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

static bool may_be_landmark(const Sampling *sampler, const Thread *thread) {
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
           (is_start || (is_futex_wait(&call->asked) && thread->since_wake_ns > 200 * MICROSECOND));
}

void sampler_before_call(Supervisor *supervisor, Thread *thread) {
    Sampling *sampler = supervisor->sampler;
    note_moving_on(sampler, thread);
    thread->sleep_count += thread->call.traits->role == CALL_SLEEP;
    if (may_be_landmark(sampler, thread)) {
        uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        add_landmark(supervisor, thread);
        sampler->search_credit_ns -= (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns) / 4;
    }
}

void sampler_after_call(Supervisor *supervisor, Thread *thread, uint64_t ns) {
    Sampling *sampler = supervisor->sampler;
    RuntimeTask task;
    /* Go may be handing a lock to a goroutine that this thread will run, or take after a nap. */
    thread->has_just_woken |=
        thread->process->is_go &&
        (thread->call.traits->role == CALL_FUTEX ||
         (thread->call.traits->role == CALL_SLEEP && thread->timeout.ns < 60 * MICROSECOND));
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
