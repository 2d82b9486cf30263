/* A scenario that takes each class of lock as often, and for as long, as lock_stat saw. */
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "base/names.h"
#include "base/text.h"
#include "results/formats/lock_stat.h"

enum { MOST_FITTED_SHARDS = 1024 };

/* A class's rows for writers and for readers. */
typedef struct {
    const char *name;
    Counters sides[2];
    bool has_readers;
} Class;

typedef struct {
    const Run *run;
    Names names;
    Class *classes;
    double acquisitions, busy; /* in all: how many, and the time held or waited for */
} Summary;

static const char PREAMBLE[] =
    "-- Made by smpsim convert from lock_stat. Times are nanoseconds, and a transaction is one "
    "acquisition.\n"
    "--\n"
    "-- lock_stat could not tell the following, so check each and edit it:\n"
    "--  * How many locks a class stands for. `shards` is the fewest that its holds allow, which "
    "is the worst\n"
    "--    case. Where the class had fewer contentions than that would give, `fitted_shards` is "
    "fitted to them,\n"
    "--    and runs as a variant. If it has a lock for each CPU or process, the count grows with "
    "the machine.\n"
    "--  * Each lock's kind, which is guessed from its name. Holders are taken never to sleep.\n"
    "--  * Which locks nest, and in what order they are taken. Here they come one at a time, at "
    "random.\n"
    "--  * The distribution of the holds, which is taken to be exponential.\n"
    "--  * How busy the CPUs were. All time outside the locks is taken as work that more CPUs do "
    "more of.\n"
    "--  * What the machine costs: choose one with --machine. The measured holds include "
    "lock_stat's own cost.\n";

static const char BODY[] =
    "local locks, fitted, options = {}, {}, {}\n"
    "for _, class in ipairs(classes) do\n"
    "  local sleeps = class.kind == \"adaptive\" or class.kind == \"rwsuspend\"\n"
    "  locks[class.name] = { kind = class.kind, shards = class.shards, preempt = sleeps }\n"
    "  fitted[class.name] = class.fitted_shards and { shards = class.fitted_shards }\n"
    "  if class.acquisitions > 0 then\n"
    "    options[#options + 1] = { class.acquisitions, hold(class.name, exp(class.hold)) }\n"
    "  end\n"
    "  if class.reads then\n"
    "    options[#options + 1] = { class.reads, hold_shared(class.name, exp(class.read_hold)) }\n"
    "  end\n"
    "end\n\n";

static void put_lua_string(FILE *out, const char *text) {
    fputc('"', out);
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        if (*byte < ' ' || *byte == 0x7f)
            fprintf(out, "\\%03d", *byte);
        else
            fprintf(out, *byte == '"' || *byte == '\\' ? "\\%c" : "%c", *byte);
    }
    fputc('"', out);
}

static double known(double figure) {
    return isnan(figure) ? 0 : figure;
}

static bool add_row(Summary *summary, const LockResult *lock, Arena *arena) {
    bool is_readers = matches_pattern("*-R", lock->name);
    size_t length = strlen(lock->name);
    bool has_suffix = length > 2 && (is_readers || matches_pattern("*-W", lock->name));
    const char *name = arena_text(arena, lock->name, has_suffix ? length - 2 : length);
    uint32_t number = name ? names_add(&summary->names, 0, name) : NO_NAME;
    if (number == NO_NAME)
        return false;
    double step_ns = summary->run->step_ns;
    Counters counters = {lock->counters.acquisitions, known(lock->counters.contentions),
                         known(lock->counters.hold_total) * step_ns,
                         known(lock->counters.wait_total) * step_ns};
    Class *class = &summary->classes[number];
    class->name = name;
    class->has_readers |= has_suffix;
    counters_add(&class->sides[is_readers && has_suffix], counters);
    summary->acquisitions += (double)counters.acquisitions;
    summary->busy += counters.hold_total + counters.wait_total;
    return true;
}

static const char *guess_kind(const Class *class) {
    bool sleeps = strstr(class->name, "sem") || strstr(class->name, "mutex") ||
                  strstr(class->name, "mmap_lock");
    return class->has_readers ? (sleeps ? "rwsuspend" : "rwspin") : sleeps ? "adaptive" : "mcs";
}

/* A random arrival finds a lock taken about as often as the other CPUs keep it so. Fewer
 * contentions than that mean that the class is several locks. */
static double fit_shards(const Class *class, const Run *run) {
    const Counters *writers = &class->sides[0];
    const Counters *readers = &class->sides[1];
    double elapsed_ns = run->elapsed * run->step_ns;
    double others = (run->cpus - 1.0) / run->cpus / elapsed_ns;
    double expected = (double)writers->acquisitions *
                          fmin((writers->hold_total + readers->hold_total) * others, run->cpus) +
                      (double)readers->acquisitions * fmin(writers->hold_total * others, run->cpus);
    double shards = expected / fmax(writers->contentions + readers->contentions, 1);
    return shards < 2 ? 1 : fmin(round(shards), MOST_FITTED_SHARDS);
}

/* One lock cannot be held for longer than the time that passed. */
static double fewest_shards(const Class *class, const Run *run) {
    double times_over = class->sides[0].hold_total / (run->elapsed * run->step_ns);
    return fmin(fmax(floor(times_over + 0.99), 1), MOST_FITTED_SHARDS);
}

static double mean_hold(Counters counters) {
    return counters.acquisitions > 0
               ? fmin(counters.hold_total / (double)counters.acquisitions, MAX_DURATION_STEPS)
               : 0;
}

static void put_class(FILE *out, const Class *class, const Run *run) {
    fputs("  { name = ", out);
    put_lua_string(out, class->name);
    fprintf(out, ", kind = \"%s\", shards = %.0f, acquisitions = %.0f, hold = %.6g",
            guess_kind(class), fewest_shards(class, run), (double)class->sides[0].acquisitions,
            mean_hold(class->sides[0]));
    if (class->sides[1].acquisitions > 0)
        fprintf(out, ",\n    reads = %.0f, read_hold = %.6g", (double)class->sides[1].acquisitions,
                mean_hold(class->sides[1]));
    if (fit_shards(class, run) > fewest_shards(class, run))
        fprintf(out, ", fitted_shards = %.0f", fit_shards(class, run));
    fputs(" },\n", out);
}

/* The busiest come first, where a draw finds them soonest. */
static int compare_classes(const void *left, const void *right) {
    const Class *a = left;
    const Class *b = right;
    double difference = (double)a->sides[0].acquisitions + (double)a->sides[1].acquisitions -
                        (double)b->sides[0].acquisitions - (double)b->sides[1].acquisitions;
    return difference != 0 ? (difference > 0 ? -1 : 1) : strcmp(a->name, b->name);
}

static void put_scenario(FILE *out, const Results *results, const Summary *summary,
                         const char **warning) {
    const Run *run = summary->run;
    double capacity = run->elapsed * run->step_ns * run->cpus;
    *warning = summary->busy <= 1.01 * capacity ? NULL
                                                : "The locks were held or waited for longer than "
                                                  "these CPUs had time, so holders slept, locks "
                                                  "nested, or --cpus or --elapsed is too low. The "
                                                  "scenario has no time between locks, and takes "
                                                  "them less often than was measured.";
    fputs(PREAMBLE, out);
    if (*warning)
        fprintf(out, "--\n-- Warning: %s\n", *warning);
    fprintf(
        out,
        "\n-- The mean time outside the locks, from %u CPUs over %g s.\nlocal between = %.6g\n\n"
        "local classes = {\n",
        run->cpus, run->elapsed * run->step_ns / 1e9,
        fmin(fmax((capacity - summary->busy) / summary->acquisitions, 1), MAX_DURATION_STEPS));
    for (uint32_t i = 0; i < names_count(&summary->names); i++)
        put_class(out, &summary->classes[i], run);
    fprintf(out, "}\n\n%sreturn {\n  name = ", BODY);
    put_lua_string(out, results->name);
    fputs(",\n  cpus = { ", out);
    for (uint32_t cpus = 1; cpus <= MAX_CPUS && (cpus <= 32 || cpus <= 4 * run->cpus); cpus++)
        if (cpus == run->cpus || (cpus & (cpus - 1)) == 0)
            fprintf(out, "%s%u", cpus > 1 ? ", " : "", cpus);
    fputs(" },\n  locks = locks,\n"
          "  workload = { transaction = { work(exp(between)), choose(options) } },\n"
          "  variants = next(fitted) and { fitted_shards = { locks = fitted } },\n}\n",
          out);
}

bool lock_stat_write_scenario(FILE *out, const Results *results, const char **warning) {
    const Run *run = lock_stat_run(results);
    Arena arena = {0};
    Summary summary = {run, .classes = ARENA_NEW(&arena, Class, run->lock_count)};
    bool has_memory = summary.classes != NULL;
    for (const LockResult *lock = run->locks; has_memory && lock < run->locks + run->lock_count;
         lock++)
        has_memory =
            !(count_as_number(lock->counters.acquisitions) > 0) || add_row(&summary, lock, &arena);
    if (has_memory) {
        qsort(summary.classes, names_count(&summary.names), sizeof(Class), compare_classes);
        put_scenario(out, results, &summary, warning);
    }
    names_free(&summary.names);
    arena_free(&arena);
    return has_memory;
}
