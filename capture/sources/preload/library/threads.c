#include "capture/sources/preload/library/threads.h"

#include <limits.h>
#include <string.h>

#include "capture/sources/preload/library/cpus.h"
#include "capture/sources/preload/library/recorder.h"
#include "capture/sources/preload/library/table.h"

/* Linux makes a thread's CPU clock from its id like this. */
enum { CLOCK_TYPE_BITS = 3, THREAD_TICK_CLOCK = 4, THREAD_USER_TICK_CLOCK, THREAD_CPU_CLOCK };

static uint64_t thread_clock_ns(int32_t id, uint32_t type) {
    return clock_ns((clockid_t)(~(uint32_t)id << CLOCK_TYPE_BITS | type));
}

TickTimes thread_tick_times(void) {
    uint64_t user_ns = thread_clock_ns(0, THREAD_USER_TICK_CLOCK);
    return (TickTimes){user_ns, thread_clock_ns(0, THREAD_TICK_CLOCK) - user_ns};
}

static pthread_key_t thread_end;

uint32_t thread_new_number(void) {
    uint32_t number = ++shared->thread_count;
    if (number - shared->threads_before_window >= MAX_THREADS && shared->mode == WATCH_RECORD)
        shared_overflow(shared);
    return number;
}

uint32_t thread_announce_child(void) {
    ThreadState state = preload_state();
    uint32_t child = state == STATE_PASS ? 0 : thread_new_number();
    if (state == STATE_RECORD) {
        recorder_note_landmark();
        recorder_emit(EVENT_SPAWN, child, 0, 0);
    }
    return child;
}

/* A thread that was alive when the window closed keeps its lane, for smpsim to find its work in. */
static bool is_kept(const Lane *lane) {
    return shared->window == WINDOW_CLOSED && lane->thread <= shared->last_thread_in_window;
}

static bool take(uint32_t number, int32_t *user) {
    *user = atomic_load_explicit(&shared->lane_users[number], memory_order_relaxed);
    return (*user == LANE_FREE || (*user == LANE_ABANDONED && !is_kept(&shared->lanes[number]))) &&
           atomic_compare_exchange_strong(&shared->lane_users[number], user, LANE_RESERVED);
}

Lane *lane_reserve(uint32_t thread) {
    int32_t last_user;
    uint32_t number = 1;
    while (number < MOST_LANES && !take(number, &last_user))
        number++;
    if (number == MOST_LANES) {
        shared->lost_events++;
        return NULL;
    }
    for (uint32_t count = shared->lane_count; count < number;)
        atomic_compare_exchange_weak(&shared->lane_count, &count, number);

    Lane *lane = &shared->lanes[number];
    recorder_take_over(lane, last_user == LANE_ABANDONED);
    lane->thread = thread;
    lane->image = process.image;
    lane->process = process.id;
    lane->is_hidden = process.is_hidden;
    lane->is_in_exec = false;
    lane->routine_site = 0;
    lane->affinity = this_thread.affinity;
    return lane;
}

void lane_release(Lane *lane) {
    shared->lane_users[lane - shared->lanes] = LANE_FREE;
}

void thread_begin(Lane *lane, uint64_t base_ns, uint64_t cpu_ns) {
    this_thread.id = gettid();
    this_thread.lane = lane;
    if (!lane)
        return;
    lane->first_hold_count = 0;
    lane->last_range = (MemoryRange){0};
    memset(lane->recent_calls, 0, sizeof lane->recent_calls);
    for (size_t i = 0; i < KNOWN_STACKS; i++)
        lane->known_stacks[i].depth = NULL;
    pthread_setspecific(thread_end, &this_thread);
    if (shared->mode == WATCH_RECORD) {
        table_put(process_key(KEY_POSIX_THREAD, pthread_self()), lane->thread);
        table_put(process_key(KEY_THREAD_ID, (uint64_t)this_thread.id), lane->thread);
        shift_first_phase();
        recorder_begin_thread(lane, base_ns, cpu_ns);
    }
    process.thread_count++;
    if (shared->is_sampled)
        lane->tick_times = thread_tick_times();
    ticks_begin_thread();
    shared->lane_users[lane - shared->lanes] = this_thread.id;
    shared->threads_started++; /* only now can smpsim find it */
}

static void leave_lane(void) {
    Lane *lane = this_thread.lane;
    if (this_thread.state == STATE_RECORD) {
        recorder_pause(); /* it may have changed a word that others spin on */
        recorder_emit(LOG_THREAD_END, 0, 0, 0);
    }
    Busy busy = busy_begin();
    ticks_end_thread();
    cpus_forget_thread();
    recorder_end_thread(lane);
    if (is_kept(lane))
        lane_store_sample(lane, lane->thread, thread_cpu_ns());
    else
        lane_release(lane);
    this_thread.lane = NULL;
    busy.state = STATE_PASS;
    busy_end(busy);
}

/* The program's own destructors may take locks, so this asks to be called again until the last
 * round. */
static void end_thread(void *value) {
    char *round = value;
    if (preload_state() == STATE_PASS)
        return;
    if (round + 1 < (char *)&this_thread + PTHREAD_DESTRUCTOR_ITERATIONS)
        pthread_setspecific(thread_end, round + 1);
    else
        leave_lane();
}

/* Programs use key 0 by mistake, and get away with it, so that one is left free. */
void threads_init(void) {
    enum { FIRST_BLOCK = 32 }; /* of keys, whose values need no malloc */
    pthread_key_t keys[FIRST_BLOCK];
    size_t count = 0;
    while (count < FIRST_BLOCK && pthread_key_create(&keys[count], end_thread) == 0)
        if ((thread_end = keys[count++]) + 1 >= FIRST_BLOCK)
            break;
    for (size_t i = 0; i + 1 < count; i++)
        pthread_key_delete(keys[i]);
}

int32_t thread_id_of(pthread_t thread) {
    clockid_t clock;
    return thread && pthread_getcpuclockid(thread, &clock) == 0 ? ~(clock >> CLOCK_TYPE_BITS) : 0;
}

void threads_sample_others(bool is_in_exec) {
    for (uint32_t number = 1; number <= shared->lane_count; number++) {
        int32_t id = shared->lane_users[number];
        Lane *lane = &shared->lanes[number];
        if (id <= 0 || lane->image != process.image)
            continue;
        uint32_t thread = lane->thread;
        lane->is_in_exec = is_in_exec;
        if (shared->mode == WATCH_RECORD && id != this_thread.id)
            lane_store_sample(lane, thread, thread_clock_ns(id, THREAD_CPU_CLOCK));
    }
}

/* What the kernel charges the process from here on is the cost of taking it down. */
void threads_before_exit(void) {
    ThreadState state = preload_state();
    if (!shared || !is_own_process())
        return;
    Image *image = &shared->images[process.image];
    image->exiting_thread = this_thread.lane ? this_thread.lane->thread : image->first_thread;
    if (state != STATE_PASS && this_thread.lane)
        leave_lane();
    if (shared->mode != WATCH_RECORD)
        return;
    threads_sample_others(false);
    struct rusage children = {0};
    getrusage(RUSAGE_CHILDREN, &children);
    if (shared->window == WINDOW_OPEN)
        image->cpu_ns_at_exit = clock_ns(CLOCK_PROCESS_CPUTIME_ID) + cpu_ns_in(&children);
}
