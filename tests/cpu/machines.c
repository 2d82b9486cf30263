/* Topology, the cache-line model and fairness, on cases worked by hand. */
#include "script/presets.h"
#include "tests/support/support.h"

#define DISTANCES                                                                                  \
    "sibling_transfer = 1, line_transfer = 10, cluster_transfer = 100, socket_transfer = 1000, "

static const struct {
    const char *keys;
    int cpus, cpu;
    double cost;
} TRANSFER_COSTS_CASES[] = {
    {"", 16, 1, 1},
    {"", 16, 2, 10},
    {"", 16, 4, 100},
    {"", 16, 8, 1000},
    {"fill = 'cores'", 16, 1, 10},
    {"fill = 'cores'", 16, 4, 1000},
    {"fill = 'cores'", 16, 8, 1},
    {"fill = 'sockets'", 16, 1, 1000},
    {"fill = 'sockets'", 16, 2, 10},
    {"extend = 'sockets'", 32, 8, 1000},
    {"extend = 'cores'", 32, 8, 100},
};

/* The lock goes from CPU 0 to another, on two sockets of two clusters of two cores of two CPUs. */
START_TEST(a_transfer_costs_its_distance) {
    write_trace(format("cpu 0\nacquire l\nrelease l\ncpu %d\nwork 5\nacquire l\nrelease l",
                       TRANSFER_COSTS_CASES[_i].cpu));
    const Run *run =
        run_of(format("cpus = %d, workload = { trace = 't.trace' }, machine = { " DISTANCES
                      "sockets = 2, cores = 4, cluster_cores = 2, smt = 2, %s }",
                      TRANSFER_COSTS_CASES[_i].cpus, TRANSFER_COSTS_CASES[_i].keys));
    ck_assert_double_eq(run->cpu_time[ACTIVITY_OVERHEAD], TRANSFER_COSTS_CASES[_i].cost);
    ck_assert_uint_eq(run->locks[0].cpu_changes, 1);
    ck_assert_uint_eq(run->locks[0].socket_changes, TRANSFER_COSTS_CASES[_i].cost == 1000);
}
END_TEST

/* Both work at half speed until CPU 1 ends at 200; CPU 0 then has 900 left. CPU 2 is alone. */
START_TEST(a_busy_sibling_slows_work_for_as_long_as_it_is_busy) {
    write_trace("cpu 0\nwork 1000\ncpu 1\nwork 100\ncpu 2\nwork 300");
    const char *keys =
        "cpus = 3, machine = { smt = 2, smt_slowdown = 2 }, workload = { trace = 't.trace' }";
    ck_assert_double_eq(run_of(keys)->elapsed, 1100);
    ck_assert_double_eq(run_of(keys)->cpu_time[ACTIVITY_WORK], 1100 + 200 + 300);

    /* A sibling that spins from 20 is not busy. */
    write_trace("cpu 0\nacquire l\nwork 1000\nrelease l\ncpu 1\nwork 10\nacquire l\nrelease l");
    ck_assert_double_eq(run_of(keys)->elapsed, 1010);
}
END_TEST

static double cycle_time(int cpus, const char *options, const char *transaction) {
    const Run *run = run_of(format("cpus = %d, machine = { line_transfer = 50, line_read = 10 },"
                                   "locks = { l = { %s } }, workload = { transaction = %s }",
                                   cpus, options, transaction));
    return 1e9 / run->throughput;
}

/* The time from one acquisition to the next, with N CPUs that always want the lock. */
START_TEST(collapse_follows_from_the_queue_for_the_line) {
    int cpus = 8 << _i;
    /* A tour of the other N - 1, after which the holder has the line, and wins again. */
    ASSERT_NEAR(cycle_time(cpus, "kind = 'tas'", "hold('l', 5000)"), 5000 + 50 * (cpus - 1), 1e-4);
    /* If it is away for long, the winner needs a transfer, after half a tour of the other N - 2. */
    ASSERT_NEAR(cycle_time(cpus, "kind = 'tas'", "{ hold('l', 5000), work(2000) }"),
                5000 + 50 * (cpus - 1) + 50 + 50 * (cpus - 2) / 2.0, 1e-3);
    /* The release's transfer, half of the other N - 2 reads, and the heir's own. */
    ASSERT_NEAR(cycle_time(cpus, "kind = 'ticket'", "{ hold('l', 5000), work(2000) }"),
                5000 + 50 + 10 * (cpus - 2) / 2.0 + 50, 1e-3);
    ASSERT_NEAR(cycle_time(cpus, "kind = 'mcs'", "hold('l', 5000)"), 5000 + 2 * 50, 1e-4);
    ASSERT_NEAR(cycle_time(cpus, "kind = 'mcs'", "hold('l', 0)"), 4 * 50, 1e-3);
    /* Readers never wait for the lock, but each needs the line twice. */
    ASSERT_NEAR(cycle_time(cpus, "kind = 'rwspin'", "hold_shared('l', 1)"), 2 * 50, 0.01);
}
END_TEST

START_TEST(an_empty_read_section_needs_the_line_once) {
    const Run *run = run_of(format("cpus = 8, machine = { line_transfer = 50, lock_cost = 20 },"
                                   "locks = { l = { kind = 'rwspin' } },"
                                   "workload = { transaction = hold_shared('l', %d) }",
                                   _i ? 30 : 0));
    ASSERT_NEAR(1e9 / run->throughput, _i ? 2 * 50 + 20 : 50 + 20, 0.01);
}
END_TEST

START_TEST(data_moves_with_the_lock_but_readers_keep_their_copies) {
    ASSERT_NEAR(cycle_time(4, "kind = 'mcs', lines = 3", "hold('l', 1000)"), 1000 + 100 + 150,
                1e-4);
    ASSERT_NEAR(cycle_time(1, "kind = 'mcs', lines = 3", "hold('l', 1000)"), 1000, 1e-4);
    ASSERT_NEAR(cycle_time(4, "kind = 'rwspin', lines = 30", "hold_shared('l', 1)"), 100, 0.01);
}
END_TEST

/* One thread takes the lock 3 times, one once, and one never wants it. */
START_TEST(fairness_covers_the_threads_that_want_the_lock) {
    write_trace("cpu 0\nacquire l\nrelease l\nacquire l\nrelease l\nwork 9\nacquire l\nrelease l\n"
                "cpu 1\nwork 5\nacquire l\nrelease l\ncpu 2\nwork 1");
    const LockResult *lock =
        run_of("cpus = 3, run = { replications = 2 }, workload = { trace = 't.trace' }")->locks;
    ck_assert_double_eq(lock->spread.threads, 2);
    ck_assert_double_eq(lock->spread.fewest, 1);
    ck_assert_double_eq(lock->spread.most, 3);
    ASSERT_NEAR(lock->spread.jain_index, 16.0 / 20, 1e-12);
    ck_assert_uint_eq(lock->cpu_changes, 4);
}
END_TEST

START_TEST(every_preset_loads_and_says_when_it_is_extended) {
    for (const Preset *preset = PRESETS; preset->name; preset++) {
        const Results *results =
            sweep(format("cpus = '2,200', machine = '%s', run = { transactions = 1000 },"
                         "workload = { transaction = hold('l', 9) }",
                         preset->name));
        bool is_said = false;
        for (size_t i = 0; i < results->note_count; i++)
            is_said |= strstr(results->notes[i].text, "extended with more") != NULL;
        ck_assert_int_eq(is_said, strcmp(preset->name, "ideal") != 0);
    }
    ASSERT_CONTAINS(sweep("cpus = 1, machine = 'epyc-7r13', workload = { transaction = work(1) }")
                        ->notes[0]
                        .text,
                    "not validated");
}
END_TEST

void add_machines_tests(TCase *tests) {
    ADD_LOOP(a_transfer_costs_its_distance, COUNT_OF(TRANSFER_COSTS_CASES));
    ADD_TEST(a_busy_sibling_slows_work_for_as_long_as_it_is_busy);
    ADD_LOOP(collapse_follows_from_the_queue_for_the_line, 3);
    ADD_LOOP(an_empty_read_section_needs_the_line_once, 2);
    ADD_TEST(data_moves_with_the_lock_but_readers_keep_their_copies);
    ADD_TEST(fairness_covers_the_threads_that_want_the_lock);
    ADD_TEST(every_preset_loads_and_says_when_it_is_extended);
}
