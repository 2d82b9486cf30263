#include "capture/ahead/deadline.h"

#include "base/random.h"

enum { STEPS_TO_DECIDE = 200, PRECISION_NS = 250000 };

static uint64_t path_if_later(ThreadCopy *copy, uint64_t skew_ns) {
    CopyMark start;
    copy_mark(copy, &start);
    copy->clock_skew_ns = skew_ns;
    uint64_t path = 0;
    for (int step = 0; step < STEPS_TO_DECIDE && copy_step(copy) != STEP_STUCK; step++)
        path = scramble(path + copy->registers.pc);
    copy->clock_skew_ns = 0;
    copy_rewind(copy, &start);
    return path;
}

uint64_t find_deadline_ns(ThreadCopy *copy) {
    uint64_t now = path_if_later(copy, 0);
    uint64_t same = 0;
    uint64_t other = UINT64_C(3600000000000);
    if (path_if_later(copy, other) == now)
        return 0;
    while (other - same > PRECISION_NS) {
        uint64_t middle = same + (other - same) / 2;
        *(path_if_later(copy, middle) == now ? &same : &other) = middle;
    }
    return other;
}
