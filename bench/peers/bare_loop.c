/* The practical limit for the closed lock model: a winner tree of packed time-and-CPU keys, two
 * events an acquisition, four counters, no scheduler. It is compiled once for each tree size.
 * Usage: bare_loop N ACQUISITIONS */
#include "bench/peers/lock_model.h"

enum { CPU_BITS = 10, MOST_CPUS = 1 << CPU_BITS, TICKS_PER_UNIT = 256, NOBODY = MOST_CPUS };

typedef uint64_t Key;

static _Alignas(64) Key tree[2 * MOST_CPUS];

/* Gives the earliest key. */
FORCE_INLINE Key tree_set(size_t leaves, size_t cpu, Key key) {
    size_t node = leaves + cpu;
#pragma GCC unroll 10
    for (int level = __builtin_ctzl(leaves); level > 0; level--, node >>= 1) {
        tree[node] = key;
        key = key < tree[node ^ 1] ? key : tree[node ^ 1];
    }
    return key;
}

FORCE_INLINE Key schedule(size_t leaves, size_t cpu, uint64_t time) {
    return tree_set(leaves, cpu, time << CPU_BITS | cpu);
}

FORCE_INLINE uint64_t draw_ticks(Rng *rng, double mean) {
    return (uint64_t)(int64_t)(mean * TICKS_PER_UNIT * rng_exponential(rng)) + 1;
}

FORCE_INLINE LockStats simulate(int workers, uint64_t target, size_t leaves) {
    static Key waiters[MOST_CPUS];
    const double mean_think = mean_think_for(workers);
    uint64_t acquisitions = 0;
    uint64_t total_wait = 0;
    uint64_t total_hold = 0;
    uint64_t think = 0; /* the owner's next */
    size_t owner = NOBODY;
    size_t first_waiter = 0;
    size_t next_waiter = 0;
    Rng rng = rng_create();
    Key top = UINT64_MAX;
    for (size_t cpu = 0; cpu < (size_t)workers; cpu++)
        top = schedule(leaves, cpu, draw_ticks(&rng, mean_think));
    while (acquisitions < target) {
        size_t cpu = top % MOST_CPUS;
        uint64_t now = top >> CPU_BITS;
        if (owner == NOBODY) {
            owner = cpu;
        } else if (owner != cpu) {
            waiters[next_waiter++ % MOST_CPUS] = top;
            top = tree_set(leaves, cpu, UINT64_MAX);
            continue;
        } else {
            top = schedule(leaves, cpu, now + think);
            owner = NOBODY;
            if (first_waiter == next_waiter)
                continue;
            Key request = waiters[first_waiter++ % MOST_CPUS];
            owner = request % MOST_CPUS;
            total_wait += now - (request >> CPU_BITS);
        }
        uint64_t hold = draw_ticks(&rng, MEAN_HOLD);
        think = draw_ticks(&rng, mean_think);
        top = schedule(leaves, owner, now + hold);
        total_hold += hold;
        acquisitions++;
    }
    return (LockStats){acquisitions, first_waiter, (double)total_wait / TICKS_PER_UNIT,
                       (double)total_hold / TICKS_PER_UNIT};
}

int main(int argc, char **argv) {
    int workers;
    uint64_t target;
    parse_arguments(argc, argv, &workers, &target);
    if (workers > MOST_CPUS) {
        fprintf(stderr, "bare_loop: N is at most %d\n", MOST_CPUS);
        return 2;
    }
    for (size_t node = 0; node < sizeof tree / sizeof *tree; node++)
        tree[node] = UINT64_MAX;
    double start = user_seconds();
    LockStats stats = workers <= 4     ? simulate(workers, target, 4)
                      : workers <= 32  ? simulate(workers, target, 32)
                      : workers <= 256 ? simulate(workers, target, 256)
                                       : simulate(workers, target, MOST_CPUS);
    print_report(stats, user_seconds() - start);
    return 0;
}
