#include "capture/sources/preload/library/looking.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "capture/sources/preload/library/ticks.h"

static Lookout lookout;

/* The kernel's pages behind these routines cannot be copied. */
static bool read_clock(ThreadCopy *copy) {
    uintptr_t pc = copy->registers.pc;
    if (pc == (uintptr_t)REAL(clock_gettime))
        return copy_give_time(copy, copy_argument(copy, 1), (clockid_t)copy_argument(copy, 0), 1);
    if (pc == (uintptr_t)REAL(gettimeofday))
        return copy_give_time(copy, copy_argument(copy, 0), CLOCK_REALTIME, 1000);
    return pc == (uintptr_t)REAL(time) &&
           copy_give_time(copy, copy_argument(copy, 0), CLOCK_REALTIME, 0);
}

static bool read_for_copy(void *thread, uint64_t address, void *bytes, size_t size) {
    (void)thread;
    return read_own_memory(address, bytes, size);
}

static bool make_lookout(void) {
    Burst *burst =
        mmap(NULL, sizeof *burst, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (burst == MAP_FAILED)
        return false;
    if (!(lookout.copy = copy_new())) {
        munmap(burst, sizeof *burst);
        return false;
    }
    munlock(burst, sizeof *burst);
    munlock(lookout.copy, sizeof *lookout.copy);
    struct dl_find_object own;
    _dl_find_object(&process, &own);
    burst->cycle_ns = shared->cycle_ns;
    burst->atomic_ns = shared->atomic_ns;
    burst->own_code_start = (uintptr_t)own.dlfo_map_start;
    burst->own_code_end = (uintptr_t)own.dlfo_map_end;
    lookout.copy->read_clock = read_clock;
    lookout.burst = burst;
    return true;
}

Lookout *lookout_borrow(const Registers *registers) {
    enum { MOST_NAPS = 8, NAP_NS = 200000 };
    for (int naps = 0; atomic_exchange(&process.is_looking_ahead, true); naps++) {
        if (naps == MOST_NAPS || shared->sampling_obstacle || !shared->runs_on_one_cpu)
            return NULL;
        RAW_CALL(nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
    }
    if (!lookout.burst && !make_lookout()) { /* it stays borrowed */
        shared->sampling_obstacle = OBSTACLE_REFUSED;
        return NULL;
    }
    copy_begin(lookout.copy, registers, read_for_copy, NULL);
    return &lookout;
}

void lookout_return(void) {
    process.is_looking_ahead = false;
}

bool copy_run_to(ThreadCopy *copy, const void *caller) {
    enum { MOST_STEPS = 400 };
    for (int step = 0; step < MOST_STEPS && copy->registers.pc != (uintptr_t)caller; step++)
        if (copy_step(copy) == STEP_STUCK)
            return false;
    return copy->registers.pc == (uintptr_t)caller;
}
