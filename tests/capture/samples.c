/* Which lines count as shared, and what a hidden lock comes to, from samples written by hand. */
#include <sys/syscall.h>

#include "capture/arch/thread_copy.h"
#include "capture/history/kernel_time.h"
#include "capture/samples/profile.h"
#include "tests/support/histories.h"
#include "tests/support/support.h"

enum { THREADS = 4, ROUNDS = 4, CODE = 0x400000, BURST_NS = 1000, MOST_IN_BURST = 8 };

static ThreadSample taken[THREADS * ROUNDS];
static SampledAccess accesses[THREADS * ROUNDS * MOST_IN_BURST];
static Profile profile;

typedef uint32_t BurstMaker(SampledAccess *burst, uint32_t thread, uint32_t round);

/* The threads take turns on the CPU. With `hands_on`, each signals before the next has its turn. */
static void sample_turns(BurstMaker *make_burst, bool hands_on) {
    static const Module modules[1];
    begin_history(THREADS);
    make_alike(1);
    profile = (Profile){&history, .symbols = {modules, .arena = &history.arena},
                        .accesses = accesses, COUNT_OF(accesses)};
    uint32_t condition = object_at(8, OBJECT_CONDITION);
    for (uint32_t turn = 0; turn < THREADS * ROUNDS; turn++) {
        uint32_t thread = 1 + turn % THREADS;
        taken[turn] = (ThreadSample){CODE, .user_ns = MILLISECOND, .burst_ns = BURST_NS,
                                     .first_access = turn * MOST_IN_BURST};
        taken[turn].access_count =
            make_burst(accesses + taken[turn].first_access, thread, turn / THREADS);
        profile_add(&profile, thread, 0, &taken[turn], 0);
        if (hands_on)
            add_event(thread, EVENT_SIGNAL, condition, 0, 0);
    }
    for (uint32_t turn = 0; turn < THREADS * ROUNDS; turn++)
        add_work(1 + turn % THREADS, MILLISECOND);
    profile_sort(&profile);
    resolve_history();
    find_sharing(&profile);
    ck_assert(!history.has_failed);
    profile_free(&profile);
}

static SampledAccess access_of(uint64_t address, AccessSort sort, float ns) {
    return (SampledAccess){address, CODE + (uint64_t)ns, .ns = ns,
                           8,       (uint8_t)sort,       .changes = sort != ACCESS_READ};
}

#define ONE_ACCESS(name, address, sort)                                                            \
    static uint32_t name(SampledAccess *burst, uint32_t thread, uint32_t round) {                  \
        (void)thread, (void)round;                                                                 \
        *burst = access_of(address, sort, 100);                                                    \
        return 1;                                                                                  \
    }
ONE_ACCESS(all_count, A, ACCESS_ATOMIC)
ONE_ACCESS(all_write, A, ACCESS_WRITE)
ONE_ACCESS(all_read, A, ACCESS_READ)
ONE_ACCESS(neighbours_write, A + 8 * thread, ACCESS_WRITE)
ONE_ACCESS(each_has_a_line, A + 64 * thread, ACCESS_ATOMIC)
ONE_ACCESS(one_writes_beside_readers, A + 8 * (thread == 1),
           thread == 1 ? ACCESS_WRITE : ACCESS_READ)

typedef enum { NOT_SHARED, TRULY, FALSELY } Sharing;

static const struct {
    BurstMaker *make_burst;
    bool hands_on;
    Sharing sharing;
} LINES[] = {
    {all_count, false, TRULY},
    {all_count, true, TRULY},
    {all_write, false, TRULY},
    {all_write, true, NOT_SHARED}, /* a buffer that is passed along */
    {all_read, false, NOT_SHARED},
    {neighbours_write, false, FALSELY},
    {neighbours_write, true, FALSELY},
    {each_has_a_line, false, NOT_SHARED},
    {one_writes_beside_readers, false, FALSELY},
};

static const SyncObject *newest_object(void) {
    return &history.objects.items[history.objects.count - 1];
}

START_TEST(a_line_is_shared_if_threads_use_it_at_once) {
    sample_turns(LINES[_i].make_burst, LINES[_i].hands_on);
    ck_assert_uint_eq(history.strands.count, LINES[_i].sharing != NOT_SHARED);
    if (LINES[_i].sharing == NOT_SHARED)
        return;
    ck_assert_int_eq(newest_object()->type, OBJECT_LINE);
    ck_assert_int_eq(newest_object()->is_falsely_shared, LINES[_i].sharing == FALSELY);
    ck_assert_double_gt(doubt_raised(DOUBT_SAMPLED_RATE).size, 1);
}
END_TEST

/* Two holds of 150 ns, in each of which another line is written. */
static uint32_t all_take_a_lock(SampledAccess *burst, uint32_t thread, uint32_t round) {
    (void)thread, (void)round;
    for (size_t hold = 0; hold < 2; hold++) {
        SampledAccess *own = burst + 3 * hold;
        own[0] = access_of(A, ACCESS_ATOMIC, 100);
        own[0].takes = OBJECT_SPIN + 1;
        own[1] = access_of(B, ACCESS_WRITE, 200);
        own[2] = access_of(A, ACCESS_WRITE, 250);
        for (size_t i = 0; i < 3; i++)
            own[i].ns += 500 * (float)hold;
    }
    return 6;
}

START_TEST(a_hidden_lock_has_its_rate_its_holds_and_its_data) {
    sample_turns(all_take_a_lock, false);
    ck_assert_uint_eq(history.strands.count, 1);
    ck_assert_int_eq(newest_object()->type, OBJECT_SPIN);
    ck_assert_uint_eq(newest_object()->lines, 1);
    Snippet snippet = history.strands.items[0].snippets[0];
    ck_assert_uint_eq(snippet.count, 2);
    ASSERT_NEAR(snippet.ns, BURST_NS, 0.001);
    ASSERT_NEAR(snippet.steps[1].hold_ns, 150, 0.001);
}
END_TEST

static const struct {
    AccessSort sort;
    float gap_ns;
    bool is_chain;
    uint32_t lines;
} FETCHES[] = {
    {ACCESS_WRITE, 2, false, 1},
    {ACCESS_WRITE, 2, true, 3},
    {ACCESS_WRITE, 200, false, 3},
    {ACCESS_ATOMIC, 2, false, 3},
};
static int fetches;

static uint32_t all_change_three_lines(SampledAccess *burst, uint32_t thread, uint32_t round) {
    (void)thread, (void)round;
    burst[0] = access_of(A, ACCESS_ATOMIC, 100);
    burst[0].takes = OBJECT_SPIN + 1;
    for (uint16_t i = 1; i <= 3; i++) {
        burst[i] = access_of(B + 256U * i, FETCHES[fetches].sort,
                             100 + FETCHES[fetches].gap_ns * (float)i);
        burst[i].address_load = FETCHES[fetches].is_chain && i > 1 ? i : 0;
    }
    burst[4] = access_of(A, ACCESS_WRITE, 800);
    return 5;
}

START_TEST(a_hold_fetches_independent_lines_together) {
    fetches = _i;
    sample_turns(all_change_three_lines, false);
    ck_assert_int_eq(newest_object()->type, OBJECT_SPIN);
    ck_assert_uint_eq(newest_object()->lines, FETCHES[_i].lines);
}
END_TEST

/* Each burst begins in a hold, and writes the data that lies beside the lock's word. */
static uint32_t all_are_in_a_hold(SampledAccess *burst, uint32_t thread, uint32_t round) {
    (void)thread, (void)round;
    burst[0] = access_of(A + 8, ACCESS_WRITE, 100);
    burst[1] = access_of(A, ACCESS_ATOMIC, 110);
    burst[2] = access_of(A, ACCESS_ATOMIC, 200);
    burst[2].takes = OBJECT_MUTEX + 1;
    return 3;
}

START_TEST(a_lock_is_not_mistaken_for_its_own_data) {
    sample_turns(all_are_in_a_hold, false);
    ck_assert_int_eq(newest_object()->type, OBJECT_MUTEX);
    StrandStep hold = history.strands.items[0].snippets[0].steps[0];
    ASSERT_NEAR(hold.hold_ns / history.strands.items[0].snippets[0].ns, 0.91, 0.001);
}
END_TEST

/* In the miss, nobody has waited for it. */
START_TEST(a_semaphore_with_several_units_is_doubted) {
    static const Module modules[1];
    begin_history(THREADS);
    uint32_t number = object_at(A, OBJECT_SPIN_WORD);
    SyncObject *word = &history.objects.items[number];
    word->place = A;
    word->is_priced = !_i;
    profile = (Profile){&history, .symbols = {modules, .arena = &history.arena},
                        .accesses = accesses, COUNT_OF(accesses)};
    taken[0] = (ThreadSample){CODE, .user_ns = MILLISECOND, .burst_ns = BURST_NS, .held_count = 1,
                              .held = {{A, .free_units = 2}}};
    profile_add(&profile, 1, 0, &taken[0], 0);
    add_work(1, MILLISECOND);
    mark_hidden_locks(&profile);
    resolve_history();
    find_sharing(&profile);
    ck_assert_double_eq(doubt_raised(DOUBT_UNITS).size, _i ? 0 : 0.5);
    ck_assert_uint_eq(history.strands.count, 0);
    profile_free(&profile);
}
END_TEST

static const struct {
    int call;
    bool has_file_waits;
    DoubtKind kind;
    double size;
} KERNEL_TIMES[] = {
    {SYS_madvise, false, DOUBT_MEMORY_MAP, 0.375}, {SYS_madvise, false, DOUBT_DESCRIPTORS, 0},
    {SYS_close, false, DOUBT_DESCRIPTORS, 0.375},  {SYS_write, false, DOUBT_FILE_WRITES, 0},
    {SYS_write, true, DOUBT_FILE_WRITES, 0.375},   {SYS_getpid, true, DOUBT_FILE_WRITES, 0},
    {SYS_getpid, false, DOUBT_KERNEL, 0.375},      {SYS_getpid, false, DOUBT_FEW_SAMPLES, 0.8}};

/* Each of four threads has one sample, half of it in the call. Three of them are rivals. */
START_TEST(time_in_the_kernel_is_doubted_by_its_call) {
    static const Module modules[1];
    begin_history(THREADS);
    history.has_file_waits = KERNEL_TIMES[_i].has_file_waits;
    profile = (Profile){&history, .symbols = {modules, .arena = &history.arena}};
    for (uint32_t i = 0; i < THREADS; i++) {
        taken[i] = (ThreadSample){CODE, .user_ns = MILLISECOND, .kernel_ns = MILLISECOND,
                                  .call = KERNEL_TIMES[_i].call};
        profile_add(&profile, 1 + i, 0, &taken[i], 0);
        add_work(1 + i, 2 * MILLISECOND);
    }
    resolve_history();
    doubt_what_samples_show(&profile);
    ck_assert_double_eq_tol(doubt_raised(KERNEL_TIMES[_i].kind).size, KERNEL_TIMES[_i].size, 0.001);
    profile_free(&profile);
}
END_TEST

static void doubt_one_sample_each(ThreadSample sample) {
    static const Module modules[1];
    begin_history(THREADS);
    profile = (Profile){&history, .symbols = {modules, .arena = &history.arena}};
    for (uint32_t i = 0; i < THREADS; i++) {
        taken[i] = sample;
        profile_add(&profile, 1 + i, 0, &taken[i], 0);
        add_work(1 + i, MILLISECOND);
    }
    resolve_history();
    doubt_what_samples_show(&profile);
    profile_free(&profile);
}

/* Four bursts of 100 microseconds each come to the call, and one of those may be chance. */
START_TEST(calls_that_interrupt_other_cpus_are_doubted) {
    doubt_one_sample_each((ThreadSample){CODE, .user_ns = MILLISECOND, .burst_ns = 100000,
                                         .next_call = _i ? SYS_getpid : SYS_munmap});
    ck_assert_double_eq_tol(doubt_raised(DOUBT_FLUSHES).size, _i ? 0 : 3 * FLUSH_NS / 4e5, 1e-5);
}
END_TEST

/* Three of the four threads are rivals. */
START_TEST(code_that_is_compiled_as_it_runs_is_doubted) {
    doubt_one_sample_each((ThreadSample){
        CODE, .user_ns = MILLISECOND, .mapping_count = 1,
        .mappings = {{CODE, CODE + 4096, .sort = _i ? MAPS_SHARED : MAPS_COMPILED_CODE}}});
    ck_assert_double_eq_tol(doubt_raised(DOUBT_RUNTIME).size, _i ? 0 : 0.75, 0.001);
}
END_TEST

/* Two of the sixteen bursts have the lock to themselves. */
static uint32_t two_write_among_readers(SampledAccess *burst, uint32_t thread, uint32_t round) {
    *burst = access_of(A, ACCESS_ATOMIC, 100);
    bool writes = thread <= 2 && round == 0;
    burst->takes = writes ? OBJECT_SPIN + 1 : 0;
    burst->joins = !writes;
    return 1;
}

START_TEST(the_writers_of_a_readers_lock_are_doubted) {
    sample_turns(two_write_among_readers, false);
    ck_assert_int_eq(newest_object()->type, OBJECT_LINE);
    ck_assert_double_eq_tol(doubt_raised(DOUBT_WRITERS).size, 2.5 / 16, 1e-6);
}
END_TEST

static uint32_t all_take_and_keep_a_lock(SampledAccess *burst, uint32_t thread, uint32_t round) {
    (void)thread, (void)round;
    *burst = access_of(A, ACCESS_ATOMIC, 100);
    burst->takes = OBJECT_SPIN + 1;
    return 1;
}

START_TEST(holds_that_outlast_their_bursts_are_doubted) {
    sample_turns(_i ? all_take_a_lock : all_take_and_keep_a_lock, false);
    ck_assert_int_eq(doubt_raised(DOUBT_LONG_HOLDS).size > 0, !_i);
}
END_TEST

void add_samples_tests(TCase *tests) {
    ADD_LOOP(calls_that_interrupt_other_cpus_are_doubted, 2);
    ADD_LOOP(code_that_is_compiled_as_it_runs_is_doubted, 2);
    ADD_TEST(the_writers_of_a_readers_lock_are_doubted);
    ADD_LOOP(holds_that_outlast_their_bursts_are_doubted, 2);
    ADD_LOOP(a_semaphore_with_several_units_is_doubted, 2);
    ADD_LOOP(time_in_the_kernel_is_doubted_by_its_call, COUNT_OF(KERNEL_TIMES));
    ADD_LOOP(a_hold_fetches_independent_lines_together, COUNT_OF(FETCHES));
    ADD_TEST(a_lock_is_not_mistaken_for_its_own_data);
    ADD_LOOP(a_line_is_shared_if_threads_use_it_at_once, COUNT_OF(LINES));
    ADD_TEST(a_hidden_lock_has_its_rate_its_holds_and_its_data);
}
