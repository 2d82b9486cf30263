/* What must hold for any scenario. `_i` is the seed. */
#include <stdlib.h>

#include "cpu/simulate.h"
#include "report/report.h"
#include "tests/support/exclusion.h"
#include "tests/support/generate.h"

enum { SEEDS = 150 };

static const char *random_scenario(int seed) {
    Random random = random_stream((uint64_t)seed, 0);
    const char *system = generate_system(&random);
    return format("%s %s", system, generate_workload(&random));
}

START_TEST(no_two_threads_hold_a_lock_at_once) {
    assert_exclusion(random_scenario(_i));
}
END_TEST

static void assert_lock_adds_up(const Run *run, const LockResult *lock) {
    Counters sites = {0};
    for (size_t i = 0; i < lock->site_count; i++)
        counters_add(&sites, lock->sites[i].counters);
    Counters intervals = {0};
    for (size_t i = 0; i < run->intervals.count; i++)
        for (size_t k = 0; k < run->lock_count; k++)
            if (run->intervals.items[i].locks[k].name == lock->name)
                counters_add(&intervals, run->intervals.items[i].locks[k].counters);
    const Counters parts[] = {sites, intervals};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        ck_assert_uint_eq(parts[i].acquisitions, lock->counters.acquisitions);
        ck_assert_double_eq(parts[i].contentions, lock->counters.contentions);
        ck_assert_double_eq(parts[i].hold_total, lock->counters.hold_total);
        ck_assert_double_eq(parts[i].wait_total, lock->counters.wait_total);
    }
    ck_assert_uint_eq(histogram_samples(&lock->holds), lock->counters.acquisitions);
    ck_assert_double_eq((double)histogram_samples(&lock->waits), lock->counters.contentions);
    ck_assert_double_le((double)lock->suspensions, lock->counters.contentions);
}

static void assert_cpu_time_adds_up(const Run *run) {
    double total = 0;
    for (size_t activity = 0; activity < ACTIVITY_COUNT; activity++) {
        ck_assert_double_ge(run->cpu_time[activity], 0);
        total += run->cpu_time[activity];
    }
    ck_assert_double_eq(total, run->cpus * run->elapsed);
}

START_TEST(cpu_time_and_counters_add_up) {
    const Run *run = run_of(random_scenario(_i));
    assert_cpu_time_adds_up(run);
    ck_assert_uint_eq(run->transactions, 450);
    for (size_t i = 0; i < run->lock_count; i++)
        assert_lock_adds_up(run, &run->locks[i]);
}
END_TEST

/* A lost wake-up would leave the replay unfinished, or short of some of its work. */
START_TEST(a_replay_does_all_of_its_trace) {
    Random random = random_stream((uint64_t)_i, 1);
    TraceFacts facts = generate_trace(&random);
    const Run *run =
        run_of(format("%s workload = { trace = 't.trace' }", generate_system(&random)));
    assert_cpu_time_adds_up(run);
    ck_assert_double_eq(run->cpu_time[ACTIVITY_WORK], facts.work);
    for (int lock = 0; lock < GENERATED_LOCKS; lock++)
        ck_assert_uint_eq(lock_of(run, format("l%d", lock))->counters.acquisitions,
                          facts.acquisitions[lock]);
}
END_TEST

/* With a CPU for each thread and no costs, a late wake-up would lengthen the longest thread. */
START_TEST(no_thread_waits_while_a_cpu_idles) {
    Random random = random_stream((uint64_t)_i, 2);
    uint32_t threads = 1 + random_below(&random, 8);
    const char *trace = "";
    double longest = 0;
    for (uint32_t thread = 0; thread < threads; thread++) {
        trace = format("%sthread t\n", trace);
        double length = 0;
        for (int op = 0; op < 30; op++) {
            uint32_t duration = 10 * random_below(&random, 5);
            static const char *const ops[] = {"work", "iowait", "sleep"};
            trace = format("%s%s %u\n", trace, ops[random_below(&random, 3)], duration);
            length += duration;
        }
        longest = fmax(longest, length);
    }
    write_trace(trace);
    const Run *run = run_of(format("cpus = %u, scheduler = { queues = '%s', notify = '%s' }, "
                                   "workload = { trace = 't.trace' }",
                                   threads, _i % 2 ? "global" : "per_cpu",
                                   (const char *[]){"one", "idle", "all"}[_i % 3]));
    ck_assert_double_eq(run->elapsed, longest);
}
END_TEST

static const char *json_with_jobs(uint32_t jobs) {
    const Outcome *outcome = attempt((ScenarioRequest){.path = "s.lua", .cpus = "1,3,8"}, jobs);
    ck_assert_msg(outcome->error.kind == ERROR_NONE, "%.1500s", outcome->error.message);
    FILE *out = fopen("results.json", "w");
    ck_assert(out && report_as_json(out, &outcome->results, SHOW_SUMMARY) && fclose(out) == 0);
    return read_file("results.json");
}

START_TEST(any_number_of_jobs_gives_the_same_bytes) {
    write_file("s.lua", format("return { %s }", random_scenario(_i)));
    const char *alone = json_with_jobs(1);
    ck_assert(strcmp(alone, json_with_jobs(2)) == 0);
    ck_assert(strcmp(alone, json_with_jobs(7)) == 0);
}
END_TEST

void add_properties_tests(TCase *tests) {
    ADD_LOOP(no_two_threads_hold_a_lock_at_once, SEEDS);
    ADD_LOOP(cpu_time_and_counters_add_up, SEEDS);
    ADD_LOOP(a_replay_does_all_of_its_trace, SEEDS);
    ADD_LOOP(no_thread_waits_while_a_cpu_idles, 36);
    ADD_LOOP(any_number_of_jobs_gives_the_same_bytes, 20);
}
