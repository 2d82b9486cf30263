#include "results/formats/lock_classes.h"

#include <string.h>

#include "base/limits.h"
#include "base/names.h"
#include "base/text.h"

enum { MOST_FITTED_SHARDS = 1024 };

/* Shares of a class's acquisitions. Below both, each CPU or task has a lock of its own. */
static const double RARE_BOUNCES = 0.01, RARE_CONTENTIONS = 1e-4;

static const double LONGEST_HAND_OVER_NS = 1000, LONGEST_SPIN_HOLD_NS = 50e3;

/* Lockdep counts these to check the order of real locks. Nobody ever waits for one. */
static const char *const ANNOTATIONS[] = {
    "rcu_read_lock*",   "rcu_callback", "*srcu*",
    "*seqcount*",       "fs_reclaim",   "mmu_notifier_invalidate_range_start",
    "(w*_completion)*", "(*timer)",     "*-wait-type-override",
    "jbd2_handle",      "kn->active*",  NULL};

static const char *const SLEEPERS[] = {"*sem*",      "*mutex*",   "*mtx*",
                                       "mmap_lock*", "s_umount*", NULL};

static bool matches_any(const char *const *patterns, const char *text) {
    while (*patterns && !matches_pattern(*patterns, text))
        patterns++;
    return *patterns != NULL;
}

static double known(double figure) {
    return isnan(figure) ? 0 : figure;
}

static bool add_row(const Run *run, const LockResult *lock, Names *names, Arena *arena,
                    LockClass *classes) {
    size_t length = strlen(lock->name);
    bool is_readers = length > 2 && matches_pattern("*-R", lock->name);
    bool has_suffix = is_readers || (length > 2 && matches_pattern("*-W", lock->name));
    const char *name = arena_text(arena, lock->name, has_suffix ? length - 2 : length);
    uint32_t number = name ? names_add(names, 0, name) : NO_NAME;
    if (number == NO_NAME)
        return false;
    LockClass *class = &classes[number];
    class->name = name;
    class->has_readers |= has_suffix;
    class->bounces += known(count_as_number(lock->cpu_changes));
    counters_add(is_readers ? &class->readers : &class->writers,
                 (Counters){lock->counters.acquisitions, known(lock->counters.contentions),
                            known(lock->counters.hold_total) * run->step_ns,
                            known(lock->counters.wait_total) * run->step_ns});
    return true;
}

static double contentions_of(const LockClass *class) {
    return class->writers.contentions + class->readers.contentions;
}

/* On one CPU nothing bounces, so there only names tell. */
static const char *reason_to_leave_out(const LockClass *class, uint32_t cpus) {
    if (contentions_of(class) == 0 && matches_any(ANNOTATIONS, class->name))
        return "no lock";
    bool stays_put = class->bounces < RARE_BOUNCES * class_acquisitions(class) &&
                     contentions_of(class) < RARE_CONTENTIONS * class_acquisitions(class);
    return cpus > 1 && stays_put ? "not shared" : NULL;
}

/* It goes by the last field alone, since a semaphore's wait_lock spins. */
static const char *guess_kind(const LockClass *class) {
    const char *field = class->name;
    for (const char *letter = field; *letter; letter++)
        field = *letter == '>' || *letter == '.' ? letter + 1 : field;
    double held = class->writers.hold_total + class->readers.hold_total;
    bool sleeps = matches_any(SLEEPERS, field) || strstr(class->name, "vm_lock->") ||
                  held > LONGEST_SPIN_HOLD_NS * class_acquisitions(class);
    return class->has_readers ? (sleeps ? "rwsem" : "rwspin") : sleeps ? "adaptive" : "mcs";
}

/* A random arrival finds a lock taken about as often as the other CPUs keep it so. Fewer
 * contentions than that mean that the class is several locks. More mean that passing it on takes
 * time, which lock_stat counts as waiting alone; or else that its users come in bursts. */
static void fit(LockClass *class, double cpus, double elapsed_ns) {
    const Counters *writers = &class->writers;
    double writes = (double)writers->acquisitions;
    double others = (cpus - 1) / cpus / elapsed_ns;
    double expected =
        writes * fmin((writers->hold_total + class->readers.hold_total) * others, cpus) +
        (double)class->readers.acquisitions * fmin(writers->hold_total * others, cpus);
    double measured = contentions_of(class);
    /* One lock cannot be held for longer than the time that passed. */
    class->fewest_shards =
        fmin(fmax(floor(writers->hold_total / elapsed_ns + 0.99), 1), MOST_FITTED_SHARDS);
    class->shards =
        fmax(fmin(round(expected / fmax(measured, 1)), MOST_FITTED_SHARDS), class->fewest_shards);
    if (measured <= 1.1 * expected / class->shards || writes == 0 || cpus == 1)
        return;
    double busy_ns =
        fmin(measured / class_acquisitions(class) / others, elapsed_ns) * class->shards;
    double missing = (busy_ns - writers->hold_total - class->readers.hold_total) / writes;
    class->is_bursty = missing > LONGEST_HAND_OVER_NS;
    class->hand_over = class->is_bursty ? 0 : fmax(missing, 0);
}

/* The busiest come first, where a draw finds them soonest. */
static int compare_classes(const void *left, const void *right) {
    const LockClass *a = left;
    const LockClass *b = right;
    int order = ORDER_OF(class_acquisitions(b), class_acquisitions(a));
    return order ? order : strcmp(a->name, b->name);
}

bool lock_classes_of(const Run *run, Arena *arena, LockClasses *classes) {
    Names names = {0};
    LockClass *items = ARENA_NEW(arena, LockClass, run->lock_count);
    bool has_memory = items != NULL;
    for (size_t i = 0; has_memory && i < run->lock_count; i++)
        if (count_as_number(run->locks[i].counters.acquisitions) > 0)
            has_memory = add_row(run, &run->locks[i], &names, arena, items);
    *classes = (LockClasses){items, has_memory ? names_count(&names) : 0};
    names_free(&names);
    for (size_t i = 0; i < classes->count; i++) {
        items[i].why_left_out = reason_to_leave_out(&items[i], run->cpus);
        items[i].kind = guess_kind(&items[i]);
        fit(&items[i], run->cpus, run->elapsed * run->step_ns);
    }
    ARRAY_SORT(*classes, compare_classes);
    return has_memory;
}
