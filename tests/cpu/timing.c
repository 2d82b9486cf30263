/* The timing rules of docs/model.md, on cases worked by hand. */
#include "tests/support/support.h"

#define COSTS "machine = { wake_cost = 10, ipi_latency = 25, context_switch = 40 }, "
#define PATHS "interrupt = { work(7) }, wake = { work(3) }, dispatch = { work(5) }"

typedef struct {
    const char *keys, *trace;
    double elapsed, work, spin, overhead;
    uint64_t switches, ipis;
} WorkedCase;

static const WorkedCase CASES[] = {
    /* First threads run at time 0, and idling is free. */
    {"cpus = 3, " COSTS, "thread a\nwork 100\nthread b\nwork 60", 100, 160, 0, 0, 0, 0},
    /* The second thread needs a dispatch and a switch: 100 + 5 + 40 + 60. */
    {"cpus = 1, scheduler = {" PATHS "}, " COSTS, "thread a\nwork 100\nthread b\nwork 60", 205, 160,
     0, 45, 1, 0},
    /* No IPI to oneself: 1000 of I/O, 7 + 10 + 3 to wake, 5 + 40 to switch, and 5 on blocking. */
    {"cpus = 1, scheduler = {" PATHS "}, " COSTS, "thread a\niowait 1000\nwork 50", 1115, 50, 0, 70,
     1, 0},
    /* A sleep ends without the interrupt path. */
    {"cpus = 1, scheduler = {" PATHS "}, " COSTS, "thread a\nsleep 1000\nwork 50", 1108, 50, 0, 63,
     1, 0},
    /* The completion goes to CPU 0 and delays its work by 20. The IPI reaches CPU 1 at 145. */
    {"cpus = 2, scheduler = {" PATHS "}, " COSTS, "cpu 0\nwork 500\ncpu 1\niowait 100\nwork 400",
     590, 900, 0, 75, 1, 1},
    /* Completions take turns: the second lands on CPU 1, which then needs no IPI. */
    {"cpus = 2, " COSTS, "cpu 0\nwork 1000\ncpu 1\niowait 100\niowait 100", 1010, 1000, 0, 100, 2,
     1},
    /* A post at 100 wakes b at 110; it runs from 175. */
    {"cpus = 4, " COSTS, "thread a\nwork 100\npost e\nwork 70\nthread b\nwait e\nwork 30", 205, 200,
     0, 50, 1, 1},
    /* A waker that ends finds the thread itself, at 110, before the IPI lands. */
    {"cpus = 4, " COSTS, "thread a\nwork 100\npost e\nthread b\nwait e\nwork 30", 180, 130, 0, 50,
     1, 1},
    /* "idle" interrupts all three idle CPUs, and each runs the dispatch path. */
    {"cpus = 4, scheduler = { notify = 'idle', dispatch = { work(5) } }, " COSTS,
     "thread a\nwork 100\npost e\nwork 500\nthread b\nwait e\nwork 30", 610, 630, 0, 75, 1, 3},
    /* "all" interrupts c too, which loses 5 and keeps its CPU. */
    {"cpus = 3, scheduler = { notify = 'all', dispatch = { work(5) } }, " COSTS,
     "thread a\nwork 100\npost e\nthread b\nwait e\nwork 30\nthread c\nwork 900", 905, 1030, 0, 75,
     1, 2},
    /* With no idle CPU there is no IPI; b waits until c ends at 340. */
    {"cpus = 2, " COSTS,
     "thread a\nwork 100\npost e\nwork 900\nthread b\nwait e\nwork 30\n"
     "thread c\nwork 300",
     1010, 1330, 0, 90, 2, 0},
    /* Posts are counted, so a later wait does not block. */
    {"cpus = 2, " COSTS, "thread a\npost e\npost e\nthread b\nwork 9\nwait e\nwait e\nwork 1", 10,
     10, 0, 0, 0, 0},
    /* The last arrival pays for both wake-ups: b runs from 375 and a from 385. */
    {"cpus = 3, " COSTS,
     "thread a\nwork 2\nbarrier x 3\nwork 50\nthread b\nwork 1\nbarrier x 3\n"
     "thread c\nwork 300\nbarrier x 3\nwork 100",
     435, 453, 0, 100, 2, 2},
    /* Slices: a 100, b 100, a 100, b 50, a 50, with four switches between. */
    {"cpus = 1, scheduler = { quantum = 100 }, " COSTS, "thread a\nwork 250\nthread b\nwork 150",
     560, 400, 0, 160, 4, 0},
    /* A slice does not end while no one waits. */
    {"cpus = 1, scheduler = { quantum = 100, " PATHS "}, " COSTS, "cpu 0\nwork 950", 950, 950, 0, 0,
     0, 0},
    /* The holder is preempted at 100, so b spins away its slice; a releases at 250 and ends. */
    {"cpus = 1, scheduler = { quantum = 100 }, ",
     "thread a\nacquire l\nwork 150\nrelease l\nthread b\nacquire l\nwork 10\nrelease l", 260, 160,
     100, 0, 3, 0},
    /* Without preemption, the slice ends at the release instead. */
    {"cpus = 1, scheduler = { quantum = 100 }, locks = { l = { preempt = false } }, ",
     "thread a\nacquire l\nwork 150\nrelease l\nwork 5\nthread b\nacquire l\nwork 10\nrelease l",
     165, 165, 0, 0, 2, 0},
    /* Pinned threads share their CPU while another idles; 2 is 0 modulo the count. */
    {"cpus = 2, ", "cpu 0\nwork 100\ncpu 2\nwork 100", 200, 200, 0, 0, 1, 0},
    /* A pinned thread displaces a movable one at 100, and the idle CPU is called for that. */
    {"cpus = 3, scheduler = { quantum = 100 }, machine = { ipi_latency = 25 }, ",
     "cpu 0\nsleep 50\nwork 500\ncpu 1\nwork 10\ncpu 2\nwork 10\nthread m\nwork 300", 600, 820, 0,
     0, 3, 1},
    /* Per-CPU queues: c waits on CPU 0, and CPU 1 steals it at 10. */
    {"cpus = 2, scheduler = { queues = 'per_cpu' }, ",
     "thread a\nwork 500\nthread b\nwork 10\nthread c\nwork 100", 500, 610, 0, 0, 1, 0},
    /* An uncontended lock costs overhead: 8 for a, and 8 + 50 for b, whose line must move. */
    {"cpus = 2, machine = { lock_cost = 8, line_transfer = 50 }, ",
     "cpu 0\nacquire l\nwork 10\nrelease l\ncpu 1\nwork 100\nacquire l\nwork 10\nrelease l", 168,
     120, 0, 66, 0, 0},
    /* For a spinner the same costs are part of the wait: from 5 until 108 + 58. */
    {"cpus = 2, machine = { lock_cost = 8, line_transfer = 50 }, ",
     "cpu 0\nacquire l\nwork 100\nrelease l\ncpu 1\nwork 5\nacquire l\nwork 10\nrelease l", 176,
     115, 161, 8, 0, 0},
    /* A kernel path's lock holds off interrupts everywhere: the completion waits until 300. */
    {"cpus = 2, scheduler = { interrupt = { hold('k', 20) } }, ",
     "cpu 0\nacquire k\nwork 300\nrelease k\ncpu 1\niowait 100\nwork 50", 370, 350, 0, 20, 1, 1},
    /* A wake-up under the wake path's own lock waits for the release at 100. */
    {"cpus = 2, scheduler = { wake = { hold('k', 20) } }, ",
     "cpu 0\nwork 1\nacquire k\npost e\nwork 99\nrelease k\ncpu 1\nwait e\nwork 50", 170, 150, 0,
     20, 1, 1},
    /* Nanoseconds become steps. */
    {"cpus = 1, machine = { step_ns = 0.5 }, ", "unit ns\nthread a\nwork 100", 200, 200, 0, 0, 0,
     0},
};

START_TEST(a_worked_case_comes_out_exactly) {
    const WorkedCase *worked = &CASES[_i];
    write_trace(worked->trace);
    const Run *run = run_of(format("%s workload = { trace = 't.trace' }", worked->keys));
    ck_assert_double_eq(run->elapsed, worked->elapsed);
    ck_assert_double_eq(run->cpu_time[ACTIVITY_WORK], worked->work);
    ck_assert_double_eq(run->cpu_time[ACTIVITY_SPIN], worked->spin);
    ck_assert_double_eq(run->cpu_time[ACTIVITY_OVERHEAD], worked->overhead);
    ck_assert_double_eq(run->cpu_time[ACTIVITY_IDLE], worked->elapsed * run->cpus - worked->work -
                                                          worked->spin - worked->overhead);
    ck_assert_uint_eq(run->context_switches, worked->switches);
    ck_assert_uint_eq(run->ipis, worked->ipis);
    ck_assert_uint_eq(run->transactions, 1);
}
END_TEST

static void assert_lock(const Run *run, const char *name, const double expected[3]) {
    const LockResult *lock = lock_of(run, name);
    ck_assert_uint_eq(lock->counters.acquisitions, 2);
    ck_assert_double_eq(lock->counters.contentions, 1);
    ck_assert_double_eq(lock->counters.hold_total, expected[0]);
    ck_assert_double_eq(lock->counters.wait_total, expected[1]);
    ck_assert_double_eq((double)lock->suspensions, expected[2]);
}

static const struct {
    const char *kind;
    double elapsed, outer[3], inner[3];
} NESTED_SAMPLE_ROWS[] = {
    {"spin", 600, {580, 530, 0}, {490, 50, 0}},
    {"suspend", 730, {655, 680, 1}, {490, 125, 1}},
    {"hybrid", 655, {580, 605, 1}, {490, 50, 0}},
};

START_TEST(the_nested_sample_gives_its_three_rows) {
    const Run *run =
        run_of(format(COSTS "cpus = 3, locks = { ['*'] = { kind = '%s', spin = 200 } },"
                            "workload = { trace = '%s' }",
                      NESTED_SAMPLE_ROWS[_i].kind, source_path("traces/samples/nested.trace")));
    ck_assert_double_eq(run->elapsed, NESTED_SAMPLE_ROWS[_i].elapsed);
    assert_lock(run, "outer", NESTED_SAMPLE_ROWS[_i].outer);
    assert_lock(run, "inner", NESTED_SAMPLE_ROWS[_i].inner);
}
END_TEST

/* Dispatches take longer than a slice here, and every wake-up starts one on every CPU. */
START_TEST(interrupts_cannot_use_up_every_slice) {
    const Run *run =
        run_of("cpus = 8, run = { transactions = 200 }, scheduler = { quantum = 50,"
               "notify = 'all', dispatch = hold('runq', 100) }, workload = { threads = "
               "24, transaction = { work(100), hold('l', { work(9), sleep(9) }) } }");
    ck_assert_uint_eq(run->transactions, 1000);
}
END_TEST

/* After each barrier all threads request at the same instant, so only ties set the order. */
START_TEST(ties_favour_no_cpu) {
    const Run *run = run_of("cpus = 3, run = { transactions = 60000 }, workload = (function()\n"
                            "  local groups = {}\n"
                            "  for cpu = 0, 2 do groups[cpu + 1] = { threads = 1, pin = cpu,\n"
                            "    transaction = { barrier('b'), work(10), hold('l', 100) } } end\n"
                            "  return groups end)()");
    const LockResult *lock = lock_of(run, "l");
    ck_assert_uint_eq(lock->site_count, 3);
    for (size_t i = 0; i < 3; i++) {
        Counters site = lock->sites[i].counters;
        ASSERT_NEAR(site.wait_total / (double)site.acquisitions, 100, 0.03);
    }
}
END_TEST

START_TEST(the_warm_up_is_left_out_and_intervals_add_up) {
    const Run *run = run_of("cpus = 1, workload = { transaction = { work(70), hold('l', 30) } },"
                            "run = { transactions = 25, warmup = 7, replications = 2, "
                            "interval = 1000 }");
    ck_assert_double_eq(run->elapsed, 5000);
    ck_assert_uint_eq(run->transactions, 50);
    ck_assert_double_eq(run->throughput, 1e7);
    ck_assert_uint_eq(lock_of(run, "l")->counters.acquisitions, 50);
    ck_assert_uint_eq(run->intervals.count, 3);
    for (size_t i = 0; i < 3; i++) {
        const Interval *interval = &run->intervals.items[i];
        ck_assert_double_eq(interval->start, 1000 * (double)i);
        ck_assert_double_eq(interval->elapsed, i < 2 ? 2000 : 1000);
        ck_assert_uint_eq(interval->transactions, i < 2 ? 20 : 10);
        ck_assert_double_eq(interval->locks[0].counters.hold_total, i < 2 ? 600 : 300);
    }
}
END_TEST

void add_timing_tests(TCase *tests) {
    ADD_LOOP(a_worked_case_comes_out_exactly, COUNT_OF(CASES));
    ADD_LOOP(the_nested_sample_gives_its_three_rows, COUNT_OF(NESTED_SAMPLE_ROWS));
    ADD_TEST(interrupts_cannot_use_up_every_slice);
    ADD_TEST(ties_favour_no_cpu);
    ADD_TEST(the_warm_up_is_left_out_and_intervals_add_up);
}
