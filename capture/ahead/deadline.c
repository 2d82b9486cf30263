#include "capture/ahead/deadline.h"

#include "base/random.h"

enum {
    STEPS_TO_READING = 400,
    STEPS_TO_DECIDE = 200,
    STEPS_OF_A_DETOUR = 50,
    PRECISION_NS = 250000
};

typedef struct {
    uint64_t places[STEPS_TO_DECIDE]; /* of the code and the stack together */
    uint64_t pcs[STEPS_TO_DECIDE];
    int count;
} Path;

static void follow_if_later(ThreadCopy *copy, uint64_t skew_ns, Path *path) {
    CopyMark start;
    copy_mark(copy, &start);
    copy->clock_skew_ns = skew_ns;
    for (path->count = 0; path->count < STEPS_TO_DECIDE && copy_step(copy) != STEP_STUCK;) {
        path->pcs[path->count] = copy->registers.pc;
        path->places[path->count++] = scramble(copy->registers.pc) + copy->registers.general[SP];
    }
    copy->clock_skew_ns = 0;
    copy_rewind(copy, &start);
}

/* Returns the branch at which the two paths part, or 0 if they do not. One that soon joins
 * the usual one again has only noted the time, as for a longest latency. */
static uint64_t find_parting(ThreadCopy *copy, uint64_t skew_ns, const Path *usual) {
    Path path;
    follow_if_later(copy, skew_ns, &path);
    int parting = 0;
    while (parting < path.count && parting < usual->count &&
           path.places[parting] == usual->places[parting])
        parting++;
    uint64_t branch = parting > 0 ? path.pcs[parting - 1] : 0;
    if (parting == path.count)
        return parting < usual->count ? branch : 0;
    int late = path.count < STEPS_TO_DECIDE ? path.count - 1 : STEPS_TO_DECIDE - STEPS_OF_A_DETOUR;
    for (int step = parting; step < usual->count && late >= parting; step++)
        if (usual->places[step] == path.places[late])
            return 0;
    return branch;
}

static bool run_to_reading(ThreadCopy *copy) {
    for (int step = 0; step < STEPS_TO_READING; step++) {
        CopyMark before;
        copy_mark(copy, &before);
        StepEnd end = copy_step(copy);
        if (end == STEP_READ_CLOCK)
            copy_rewind(copy, &before);
        if (end == STEP_READ_CLOCK || end == STEP_STUCK)
            return end == STEP_READ_CLOCK;
    }
    return false;
}

static Deadline search_at_reading(ThreadCopy *copy) {
    Path usual;
    follow_if_later(copy, 0, &usual);
    uint64_t too_soon_ns = 0;
    Deadline deadline = {.ahead_ns = UINT64_C(3600000000000)};
    if (!(deadline.branch = find_parting(copy, deadline.ahead_ns, &usual)))
        return (Deadline){0};
    while (deadline.ahead_ns - too_soon_ns > PRECISION_NS) {
        uint64_t middle = too_soon_ns + (deadline.ahead_ns - too_soon_ns) / 2;
        uint64_t branch = find_parting(copy, middle, &usual);
        if (branch)
            deadline = (Deadline){middle, branch};
        else
            too_soon_ns = middle;
    }
    return deadline;
}

Deadline find_deadline(ThreadCopy *copy) {
    CopyMark start;
    copy_mark(copy, &start);
    Deadline deadline = run_to_reading(copy) ? search_at_reading(copy) : (Deadline){0};
    copy_rewind(copy, &start);
    return deadline;
}
