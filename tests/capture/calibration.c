/* A calibrated machine replays the loops that it was calibrated with. */
#include "capture/launch/calibrate.h"
#include "report/machine_file.h"
#include "tests/support/support.h"

#define HOST(rally, atomic, shared_atomic)                                                         \
    {                                                                                              \
        {[LOOP_RALLY + NEIGHBOUR] = (rally),                                                       \
         [LOOP_ATOMIC] = (atomic),                                                                 \
         (shared_atomic),                                                                          \
         [LOOP_LOCK] = 9,                                                                          \
         [LOOP_CALL] = 400,                                                                        \
         [LOOP_SLEEPING_RALLY] = 3000,                                                             \
         [LOOP_WAKE_CALL] = 4000,                                                                  \
         [LOOP_WAKE_UP] = 9000},                                                                   \
            .sockets = 1, .cores = 2, .smt = 1                                                     \
    }

static const LoopTimes HOSTS[] = {HOST(214, 2.1, 7), HOST(44, 2.1, 5), HOST(100, 6, 22),
                                  HOST(80, 8, 48)};

static void write_machine(const LoopTimes *times) {
    Machine machine = machine_for_loops(times);
    FILE *file = fopen("m.lua", "w");
    ck_assert_ptr_nonnull(file);
    machine_file_write(file, &machine);
    ck_assert_int_eq(fclose(file), 0);
}

static double time_of(int cpus, const char *locks, const char *ops) {
    return 1e9 / run_of(format("cpus = %d, machine = 'm.lua', locks = { %s },"
                               "workload = { transaction = { %s } }",
                               cpus, locks, ops))
                     ->throughput;
}

static double elapsed_on(int cpus, const char *threads) {
    write_file("t.trace", format("smpsim-trace 2\n%s", threads));
    return run_of(format("cpus = %d, machine = 'm.lua', workload = { trace = 't.trace' }", cpus))
        ->elapsed;
}

/* The time for each of a hundred turns, which two threads take by waiting for each other.
 * Given two CPUs, each keeps to its own. */
static double time_of_turn(int cpus, const char *wait, const char *turn) {
    const char *threads[2] = {cpus > 1 ? "cpu 0\npost b\n" : "thread a\npost b\n",
                              cpus > 1 ? "cpu 1\n" : "thread b\n"};
    for (int side = 1; side <= 100; side++)
        threads[side % 2] = format("%s%s %c\n%s\npost %c\n", threads[side % 2], wait,
                                   "ab"[side % 2], turn, "ba"[side % 2]);
    return elapsed_on(cpus, format("%s%s", threads[0], threads[1])) / 100;
}

START_TEST(atomics_and_locks_take_their_measured_time) {
    write_machine(&HOSTS[_i]);
    const double *ns = HOSTS[_i].ns;
    ASSERT_NEAR(time_of(1, "", "atomic('x')"), ns[LOOP_ATOMIC], 0.01);
    ASSERT_NEAR(time_of(2, "", "atomic('x')"), ns[LOOP_SHARED_ATOMIC], 0.05);
    ASSERT_NEAR(time_of(1, "l = { kind = 'futex' }", "hold('l', 0)"), ns[LOOP_LOCK], 0.01);
}
END_TEST

START_TEST(a_spinning_rally_takes_its_measured_time) {
    write_machine(&HOSTS[_i]);
    ASSERT_NEAR(time_of_turn(2, "spin_wait", "read flag\nwrite flag\nwork 1"),
                HOSTS[_i].ns[LOOP_RALLY + NEIGHBOUR] + 1, 0.05);
}
END_TEST

/* A recording has the time of the bare call as work. */
START_TEST(wake_ups_take_their_measured_time) {
    write_machine(&HOSTS[0]);
    const double *ns = HOSTS[0].ns;
    const char *call = format("work %g", ns[LOOP_CALL]);
    ASSERT_NEAR(time_of_turn(1, "wait", call), ns[LOOP_SLEEPING_RALLY], 0.05);
    double elapsed = elapsed_on(2, format("thread a\nwork 100000\n%s\npost go\nwork 20000\n"
                                          "thread b\nwait go\nwork 100000\n",
                                          call));
    ASSERT_NEAR(elapsed - 200000, ns[LOOP_WAKE_UP], 0.01);
}
END_TEST

void add_calibration_tests(TCase *tests) {
    ADD_LOOP(atomics_and_locks_take_their_measured_time, COUNT_OF(HOSTS));
    ADD_LOOP(a_spinning_rally_takes_its_measured_time, COUNT_OF(HOSTS));
    ADD_TEST(wake_ups_take_their_measured_time);
}
