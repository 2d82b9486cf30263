#include "capture/ahead/deadline.h"

#include "base/random.h"

enum { STEPS_TO_DECIDE = 200, STEPS_OF_A_DETOUR = 50, PRECISION_NS = 250000 };

typedef struct {
    uint64_t places[STEPS_TO_DECIDE]; /* of the code and the stack together */
    int count;
} Path;

static void follow_if_later(ThreadCopy *copy, uint64_t skew_ns, Path *path) {
    CopyMark start;
    copy_mark(copy, &start);
    copy->clock_skew_ns = skew_ns;
    for (path->count = 0; path->count < STEPS_TO_DECIDE && copy_step(copy) != STEP_STUCK;)
        path->places[path->count++] = scramble(copy->registers.pc) + copy->registers.general[SP];
    copy->clock_skew_ns = 0;
    copy_rewind(copy, &start);
}

/* A path that soon joins the usual one again has only noted the time, as for a longest latency. */
static bool goes_elsewhere(ThreadCopy *copy, uint64_t skew_ns, const Path *usual) {
    Path path;
    follow_if_later(copy, skew_ns, &path);
    int parting = 0;
    while (parting < path.count && parting < usual->count &&
           path.places[parting] == usual->places[parting])
        parting++;
    if (parting == path.count)
        return parting < usual->count;
    int late = path.count < STEPS_TO_DECIDE ? path.count - 1 : STEPS_TO_DECIDE - STEPS_OF_A_DETOUR;
    for (int step = parting; step < usual->count && late >= parting; step++)
        if (usual->places[step] == path.places[late])
            return false;
    return true;
}

uint64_t find_deadline_ns(ThreadCopy *copy) {
    Path usual;
    follow_if_later(copy, 0, &usual);
    uint64_t same = 0;
    uint64_t other = UINT64_C(3600000000000);
    if (!goes_elsewhere(copy, other, &usual))
        return 0;
    while (other - same > PRECISION_NS) {
        uint64_t middle = same + (other - same) / 2;
        *(goes_elsewhere(copy, middle, &usual) ? &other : &same) = middle;
    }
    return other;
}
