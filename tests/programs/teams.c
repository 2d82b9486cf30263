/* OpenMP's constructs, each with a known speed-up on eight threads. A unit of work is 2 ms. */
#include <omp.h>

#include "tests/programs/behaviour.h"

enum { THREADS = 8, ITEMS = 64 };

static void work_units(double units) {
    work_ms(2 * units);
}

/* The first eighth of the items have half of the work. */
static void work_skewed(int item) {
    work_units(item < ITEMS / THREADS ? 7 : 1);
}

static void static_loop(void) {
#pragma omp parallel for schedule(static)
    for (int item = 0; item < ITEMS; item++)
        work_skewed(item);
}

static void dynamic_loop(void) {
#pragma omp parallel for schedule(dynamic)
    for (int item = 0; item < ITEMS; item++)
        work_skewed(item);
}

static void guided_loop(void) {
#pragma omp parallel for schedule(guided)
    for (int item = 0; item < 2 * ITEMS; item++)
        work_units(1);
}

static void critical(void) {
#pragma omp parallel for
    for (int item = 0; item < ITEMS; item++) {
        work_units(1);
#pragma omp critical
        work_units(1);
    }
}

static void lock(void) {
    static omp_lock_t table;
    omp_init_lock(&table);
#pragma omp parallel for
    for (int item = 0; item < ITEMS; item++) {
        work_units(1);
        omp_set_lock(&table);
        work_units(1);
        omp_unset_lock(&table);
    }
}

/* A round is nine units of work, and takes two. */
static void single(void) {
#pragma omp parallel
    for (int round = 0; round < 12; round++) {
        work_units(1);
#pragma omp barrier
#pragma omp single
        work_units(1);
    }
}

static void many_regions(void) {
    for (int round = 0; round < 12; round++) {
        work_units(1);
#pragma omp parallel
        work_units(1);
    }
}

static void tasks(void) {
#pragma omp parallel
#pragma omp single
    for (int item = 0; item < 2 * ITEMS; item++) {
#pragma omp task
        work_units(1);
    }
}

static void two_chains(void) {
    static char chains[2];
#pragma omp parallel
#pragma omp single
    for (int item = 0; item < ITEMS; item++) {
#pragma omp task depend(inout : chains[item % 2])
        work_units(1 + chains[item % 2]);
    }
}

static void divide(int depth) { /* NOLINT(misc-no-recursion) */
    if (depth == 0) {
        work_units(1);
        return;
    }
#pragma omp task
    divide(depth - 1);
#pragma omp task
    divide(depth - 1);
#pragma omp taskwait
}

static void task_tree(void) {
#pragma omp parallel
#pragma omp single
    divide(7);
}

static void task_loop(void) {
#pragma omp parallel
#pragma omp single
#pragma omp taskloop grainsize(2)
    for (int item = 0; item < 2 * ITEMS; item++)
        work_units(1);
}

/* The recorder cannot tell when such a task ends. */
static void detached_task(void) {
    omp_event_handle_t event = 0;
#pragma omp parallel
#pragma omp single
#pragma omp task detach(event)
    omp_fulfill_event(event);
}

int main(int count, char **arguments) {
    static const Behaviour behaviours[] = {BEHAVIOUR(static_loop),
                                           BEHAVIOUR(dynamic_loop),
                                           BEHAVIOUR(guided_loop),
                                           BEHAVIOUR(critical),
                                           BEHAVIOUR(lock),
                                           BEHAVIOUR(single),
                                           BEHAVIOUR(many_regions),
                                           BEHAVIOUR(tasks),
                                           BEHAVIOUR(two_chains),
                                           BEHAVIOUR(task_tree),
                                           BEHAVIOUR(task_loop),
                                           BEHAVIOUR(detached_task),
                                           {0}};
    omp_set_num_threads(THREADS);
    return behave(behaviours, arguments[count > 1]);
}
