/* The conformance suite, which every row of the table of kinds must pass, with `_i` as the row; and
 * what sets each kind apart. */
#include "locks/kinds.h"
#include "tests/support/exclusion.h"
#include "tests/support/generate.h"

#define KIND (LOCK_KINDS[_i])

static const char *const SYSTEMS[] = {
    "cpus = 6",
    "cpus = 6, machine = { preset = 'x86-88', cores = 2 }",
    "cpus = 3, machine = 'graviton2', scheduler = { quantum = 700, dispatch = hold('runq', 20) }",
    "cpus = 1, scheduler = { quantum = 250 }",
};

static const char *const OPTIONS[] = {"", "spin = 150, backoff = 200, prefer = 'writers'",
                                      "lines = 3, prefer = 'neither'"};

static const char *keys_for(const LockKind *kind, size_t variation) {
    return format("%s, locks = { ['l*'] = { kind = '%s', %s } },",
                  SYSTEMS[variation % COUNT_OF(SYSTEMS)], kind->name,
                  OPTIONS[variation % COUNT_OF(OPTIONS)]);
}

START_TEST(it_excludes) {
    for (size_t i = 0; i < 12; i++)
        assert_exclusion(
            format("%s run = { transactions = 1500 }, workload = { threads = 6, "
                   "transaction = { work(exp(200)), choose{ { 1, hold('l', exp(90)) },"
                   "{ 1, hold_shared('l', { work(exp(90)), maybe(0.1, sleep(300)) }) } } } }",
                   keys_for(KIND, i)));
}
END_TEST

START_TEST(it_loses_no_waiter) {
    for (size_t i = 0; i < 36; i++) {
        Random random = random_stream(i, 3);
        TraceFacts facts = generate_trace(&random);
        const Run *run = run_of(format("%s workload = { trace = 't.trace' }", keys_for(KIND, i)));
        for (int lock = 0; lock < GENERATED_LOCKS; lock++)
            ck_assert_uint_eq(lock_of(run, format("l%d", lock))->counters.acquisitions,
                              facts.acquisitions[lock]);
    }
}
END_TEST

/* Whatever the order, a lock that is never idle while someone waits has the queue's mean wait. */
START_TEST(on_the_ideal_machine_it_is_the_exact_queue) {
    const Run *run =
        run_of(format("cpus = 8, run = { transactions = 100000 }, locks = { l = { kind = "
                      "'%s' } }, workload = { transaction = { work(exp(2000)), "
                      "hold('l', exp(100)) } }",
                      KIND->name));
    ASSERT_NEAR(per_transaction(run, run->locks[0].counters.wait_total), 44.655, 0.025);
    ck_assert(KIND->may_sleep || run->locks[0].suspensions == 0);
}
END_TEST

START_TEST(alone_it_costs_only_overhead) {
    const Run *run = run_of(format("cpus = 1, machine = 'x86-48', locks = { l = { kind = '%s' } },"
                                   "workload = { transaction = hold('l', 100) }",
                                   KIND->name));
    ck_assert_double_eq(run->locks[0].counters.contentions, 0);
    ck_assert_double_eq(per_transaction(run, run->locks[0].counters.hold_total), 100);
    ASSERT_NEAR(per_transaction(run, run->cpu_time[ACTIVITY_OVERHEAD]),
                KIND == &RWSUSPEND_LOCK ? 56 : 28, 1e-9);
}
END_TEST

/* If waiters had events, this hold would take hours, and the watchdog would refuse it. */
START_TEST(its_waiters_cost_no_events) {
    const Run *run =
        run_of(format(ONCE "cpus = 48, machine = 'x86-48', locks = { l = { kind = '%s', "
                           "backoff = 100 } }, workload = { transaction = hold('l', 1e12) }",
                      KIND->name));
    ASSERT_NEAR(run->elapsed, 1e12, 0.031);
}
END_TEST

static const Run *replay(const char *keys, const char *trace) {
    write_trace(trace);
    return run_of(format("%s, workload = { trace = 't.trace' }", keys));
}

static double wait_at(const Run *run, const char *site) {
    const LockResult *lock = lock_of(run, "l");
    for (size_t i = 0; i < lock->site_count; i++)
        if (strcmp(lock->sites[i].name, site) == 0)
            return lock->sites[i].counters.wait_total;
    ck_abort_msg("there is no site %s", site);
    return 0;
}

/* A thread that starts after a delay, and holds the lock for a while. Its name is its site. */
#define TAKES(name, how, delay, hold)                                                              \
    "thread " name "\nwork " #delay "\n" how " l " name "\nwork " #hold "\nrelease l\n"
#define WRITES(name, delay, hold) TAKES(name, "acquire", delay, hold)
#define READS(name, delay, hold) TAKES(name, "acquire_shared", delay, hold)

START_TEST(it_keeps_the_order_and_the_readers_that_it_promises) {
    const char *keys = format("cpus = 4, locks = { l = { kind = '%s' } }", KIND->name);
    const Run *run = replay(keys, READS("a", 0, 100) READS("b", 1, 100));
    ck_assert_double_eq(wait_at(run, "b"), KIND->admits_readers ? 0 : 99);
    run =
        replay(keys, WRITES("a", 0, 100) WRITES("d", 3, 10) WRITES("c", 2, 10) WRITES("b", 1, 10));
    ck_assert(!KIND->is_fifo || (wait_at(run, "b") == 99 && wait_at(run, "d") == 117));
}
END_TEST

START_TEST(its_deadlocks_are_found) {
    const Outcome *outcome = attempt_lua(
        format("return { cpus = 3, machine = 'graviton2', locks = { ['*'] = { kind = '%s' } }, "
               "workload = {"
               "{ threads = 1, transaction = hold_shared('a', { work(900), hold('b', 1) }) },"
               "{ threads = 1, transaction = hold_shared('b', { work(900), hold('a', 1) }) },"
               "{ threads = 1, transaction = work(100) } } }",
               KIND->name));
    ck_assert_int_eq(outcome->error.kind, ERROR_DEADLOCK);
    ASSERT_CONTAINS(outcome->error.message, "holds \"a\" and waits for \"b\"");
}
END_TEST

/* a releases at 100 and asks again at 105, long before b, woken at 110, runs at 175. */
START_TEST(a_running_thread_barges_past_a_futex_sleeper) {
    const Run *run = replay(
        format("cpus = 2, machine = { wake_cost = 5, ipi_latency = 30, context_switch = 40 },"
               "locks = { l = { kind = '%s' } }",
               _i ? "futex" : "suspend"),
        WRITES("a", 0, 100) "acquire l again\nwork 20\nrelease l\nwork 500\n" WRITES("b", 1, 10));
    ck_assert_double_eq(wait_at(run, "again") == 0, _i);
}
END_TEST

/* b marks the lock, but its wait call outlasts the hold. Both releases then call wake in vain. */
START_TEST(futex_calls_can_come_to_nothing) {
    const Run *run = replay("cpus = 2, machine = { syscall_cost = 1000, wake_cost = 1e6 }, run = { "
                            "replications = 400 }, locks = { l = { kind = 'futex' } }",
                            WRITES("a", 0, 100) WRITES("b", 1, 10));
    ck_assert_uint_eq(run->locks[0].suspensions, 0);
    ASSERT_NEAR(run->cpu_time[ACTIVITY_OVERHEAD] / 400, 3000, 0.03);
}
END_TEST

/* The call takes 500 to 1,500, so the kernel looks after 250 to 750. That is in time for a hold
 * that ends at 800, and half of the time for one that ends at 500. */
START_TEST(a_futex_waiter_sleeps_if_the_hold_outlasts_half_of_its_call) {
    const Run *run = replay("cpus = 2, machine = { syscall_cost = 1000 }, run = { replications = "
                            "400 }, locks = { l = { kind = 'futex' } }",
                            _i ? WRITES("a", 0, 800) WRITES("b", 1, 10)
                               : WRITES("a", 0, 500) WRITES("b", 1, 10));
    ASSERT_NEAR((double)run->locks[0].suspensions, _i ? 400 : 200, _i ? 0 : 0.15);
}
END_TEST

START_TEST(a_futex_spins_as_long_as_it_is_told) {
    const Run *run =
        replay(format("cpus = 2, locks = { l = { kind = 'futex', spin = %d } }", _i ? 200 : 50),
               WRITES("a", 0, 100) WRITES("b", 1, 10));
    ck_assert_double_eq(run->cpu_time[ACTIVITY_SPIN], _i ? 99 : 50);
    ck_assert_uint_eq(run->locks[0].suspensions, !_i);
}
END_TEST

START_TEST(an_adaptive_waiter_spins_only_while_the_owner_runs) {
    const Run *run =
        replay("cpus = 2, locks = { l = { kind = 'adaptive' } }",
               "thread a\nacquire l\nwork 100\nsleep 5000\nrelease l\n" WRITES("b", 1, 10));
    ck_assert_double_eq(run->cpu_time[ACTIVITY_SPIN], 99);
    ck_assert_uint_eq(run->locks[0].suspensions, 1);
}
END_TEST

/* Woken at 100, b loses to a, which has come straight back. The release at 300 is then b's. */
START_TEST(an_adaptive_lock_hands_over_to_a_sleeper_that_lost) {
    const Run *run =
        replay("cpus = 2, machine = { ipi_latency = 50 }, locks = { l = { kind = 'adaptive' } }",
               "thread a\nacquire l\nsleep 100\nrelease l\nacquire l\nwork 200\nrelease l\n"
               "acquire l\nwork 900\nrelease l\n" WRITES("b", 1, 10));
    ck_assert_double_eq(wait_at(run, "b"), 299);
}
END_TEST

static const struct {
    const char *prefer;
    double reader_wait;
} PREFERENCES[] = {{"readers", 0}, {"writers", 100}, {"neither", 90}};

static const char *const SHARED_KINDS[] = {"rwspin", "rwsuspend", "rwlock"};

/* While "r1" reads until 100, "w" asks at 10 and "r2" at 20; "w2" at 30. */
START_TEST(a_reader_writer_lock_follows_its_preference) {
    const Run *run =
        replay(format("cpus = 4, locks = { l = { kind = '%s', prefer = '%s' } }",
                      SHARED_KINDS[_i % 3], PREFERENCES[_i / 3].prefer),
               READS("r1", 0, 100) WRITES("w", 10, 10) READS("r2", 20, 10) WRITES("w2", 30, 10));
    ck_assert_double_eq(wait_at(run, "r2"), PREFERENCES[_i / 3].reader_wait);
}
END_TEST

static const Run *hammer(const char *keys, const char *options) {
    return run_of(format("%s, locks = { l = { %s } }, run = { transactions = 4000 },"
                         "workload = { transaction = { hold('l', 200), work(exp(300)) } }",
                         keys, options));
}

START_TEST(cna_trades_fairness_for_staying_on_a_socket) {
    const LockResult *mcs = hammer("cpus = 88, machine = 'x86-88'", "kind = 'mcs'")->locks;
    const LockResult *cna = hammer("cpus = 88, machine = 'x86-88'", "kind = 'cna'")->locks;
    ASSERT_NEAR(mcs->spread.jain_index, 1, 0.001);
    ASSERT_NEAR((double)mcs->socket_changes / (double)mcs->counters.acquisitions, 0.5, 0.1);
    ck_assert_uint_le(cna->socket_changes, 5);
    ck_assert_double_eq(cna->spread.threads, 88);
    ck_assert_double_lt(cna->spread.jain_index,
                        0.75); /* 0.5, unless the other socket gets a turn */
}
END_TEST

/* A reader has it from 0 to 100 µs. A writer comes at 1 µs, spins for 10, and sleeps. A second
 * reader comes before that, or after. */
START_TEST(an_rwsem_queues_readers_behind_a_sleeping_writer) {
    write_trace(format("cpu 0\nacquire_shared l\nwork 100000\nrelease l\n"
                       "cpu 1\nwork 1000\nacquire l write\nwork 500\nrelease l\n"
                       "cpu 2\nwork %d\nacquire_shared l\nwork 1\nrelease l",
                       _i ? 20000 : 2000));
    const Run *run =
        run_of("cpus = 3, locks = { l = { kind = 'rwsem' } }, workload = { trace = 't.trace' }");
    ck_assert_double_eq(run->locks[0].counters.wait_total, 99000 + (_i ? 80500 : 0));
    ck_assert_double_eq(run->cpu_time[ACTIVITY_SPIN], 10000);
}
END_TEST

/* Of an acquisition's time, all but the hold of 200 goes on the line. */
START_TEST(back_off_spares_the_line) {
    const char *keys = "cpus = 48, machine = 'x86-48'";
    double with = 1e9 / hammer(keys, "kind = 'ttas', backoff = 1000")->throughput - 200;
    double without = 1e9 / hammer(keys, "kind = 'ttas'")->throughput - 200;
    ck_assert_double_gt(without, 1.5 * with);
}
END_TEST

/* A waiter that is off its CPU stops a lock that keeps order, but not one that is raced for. */
START_TEST(only_ordered_locks_collapse_when_oversubscribed) {
    const char *keys = format("cpus = 16, machine = 'graviton2', locks = { l = { kind = '%s' } },"
                              "run = { warmup = 30000, transactions = 30000, replications = 1 },"
                              "variants = { over = { workload = { threads = 17 } } },"
                              "workload = { transaction = { hold('l', 1), work(20) } }",
                              _i ? "ticket" : "futex");
    const Run *runs = sweep(keys)->runs;
    double slowdown = runs[0].throughput / runs[1].throughput;
    ck_assert_msg(_i ? slowdown > 50 : slowdown < 1.5, "the slowdown is %g", slowdown);
}
END_TEST

/* a releases at 100 and asks again at once, but the lock is b's by then. */
START_TEST(nobody_barges_past_a_pi_waiter) {
    const Run *run = replay("cpus = 2, locks = { l = { kind = 'pi', spin = 0 } }",
                            WRITES("a", 0, 100) "acquire l again\nrelease l\n" WRITES("b", 1, 10));
    ck_assert_double_eq(wait_at(run, "b"), 99);
    ck_assert_double_eq(wait_at(run, "again"), 10);
}
END_TEST

void add_kinds_tests(TCase *tests) {
    ADD_TEST(nobody_barges_past_a_pi_waiter);
    ADD_LOOP(it_excludes, LOCK_KIND_COUNT);
    ADD_LOOP(it_loses_no_waiter, LOCK_KIND_COUNT);
    ADD_LOOP(on_the_ideal_machine_it_is_the_exact_queue, LOCK_KIND_COUNT);
    ADD_LOOP(alone_it_costs_only_overhead, LOCK_KIND_COUNT);
    ADD_LOOP(its_waiters_cost_no_events, LOCK_KIND_COUNT);
    ADD_LOOP(it_keeps_the_order_and_the_readers_that_it_promises, LOCK_KIND_COUNT);
    ADD_LOOP(its_deadlocks_are_found, LOCK_KIND_COUNT);
    ADD_LOOP(a_running_thread_barges_past_a_futex_sleeper, 2);
    ADD_TEST(futex_calls_can_come_to_nothing);
    ADD_LOOP(a_futex_waiter_sleeps_if_the_hold_outlasts_half_of_its_call, 2);
    ADD_LOOP(a_futex_spins_as_long_as_it_is_told, 2);
    ADD_TEST(an_adaptive_waiter_spins_only_while_the_owner_runs);
    ADD_TEST(an_adaptive_lock_hands_over_to_a_sleeper_that_lost);
    ADD_LOOP(a_reader_writer_lock_follows_its_preference,
             COUNT_OF(PREFERENCES) * COUNT_OF(SHARED_KINDS));
    ADD_TEST(cna_trades_fairness_for_staying_on_a_socket);
    ADD_TEST(back_off_spares_the_line);
    ADD_LOOP(an_rwsem_queues_readers_behind_a_sleeping_writer, 2);
    ADD_LOOP(only_ordered_locks_collapse_when_oversubscribed, 2);
}
