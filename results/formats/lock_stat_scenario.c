/* A scenario that takes each shared class of lock as often, and for as long, as lock_stat saw. */
#include <string.h>

#include "base/limits.h"
#include "results/formats/lock_classes.h"
#include "results/formats/lock_stat.h"

static const char PREAMBLE[] =
    "-- Made by smpsim convert from lock_stat. Times are nanoseconds, and a transaction is one\n"
    "-- acquisition.\n"
    "--\n"
    "-- lock_stat could not tell the following, so check each and edit it:\n"
    "--  * How many locks a class stands for. `shards` is fitted to its contentions. The variant\n"
    "--    `worst_case` has `fewest_shards`, the fewest that its holds allow.\n"
    "--  * How long a lock takes to pass between CPUs. `hand_over` is fitted likewise, and is no\n"
    "--    part of the hold. Set it to 0 if you choose a --machine, which has such costs itself.\n"
    "--  * Each lock's kind, which is guessed from its name. Holders are taken never to sleep.\n"
    "--  * Which locks nest, and in what order they are taken. Here they come one at a time, at\n"
    "--    random. A class that is marked as bursty waited more often than that can give.\n"
    "--  * The distribution of the holds, which is taken to be exponential. They include\n"
    "--    lock_stat's own cost.\n"
    "--  * How busy the CPUs were. All time outside these locks is taken as work that more CPUs "
    "do\n"
    "--    more of.\n";

static const char BODY[] =
    "local locks, fewest, options = {}, {}, {}\n"
    "for _, class in ipairs(classes) do\n"
    "  local sleeps = class.kind == \"adaptive\" or class.kind == \"rwsem\"\n"
    "  local prefer = class.kind == \"rwspin\" and \"neither\" or nil\n"
    "  locks[class.name] = { kind = class.kind, shards = class.shards, preempt = sleeps,\n"
    "    prefer = prefer, hand_over = class.hand_over }\n"
    "  fewest[class.name] = class.fewest_shards and { shards = class.fewest_shards }\n"
    "  if class.acquisitions > 0 then\n"
    "    options[#options + 1] = { class.acquisitions, hold(class.name, exp(class.hold)) }\n"
    "  end\n"
    "  if class.reads then\n"
    "    options[#options + 1] = { class.reads, hold_shared(class.name, exp(class.read_hold)) }\n"
    "  end\n"
    "end\n\n";

static const char OVERFULL[] =
    "The locks were held or waited for longer than these CPUs had time, so holders slept, locks "
    "nested, or --cpus or --elapsed is too low. The scenario has no time between locks, and takes "
    "them less often than was measured.";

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

static double mean_hold(Counters counters) {
    return counters.acquisitions > 0
               ? fmin(counters.hold_total / (double)counters.acquisitions, MAX_DURATION_STEPS)
               : 0;
}

static void put_class(FILE *out, const LockClass *class) {
    fputs("  { name = ", out);
    put_lua_string(out, class->name);
    fprintf(out, ", kind = \"%s\", shards = %.0f, acquisitions = %.0f, hold = %.6g", class->kind,
            class->shards, (double)class->writers.acquisitions, mean_hold(class->writers));
    if (class->hand_over > 0)
        fprintf(out, ", hand_over = %.4g", class->hand_over);
    if (class->readers.acquisitions > 0)
        fprintf(out, ",\n    reads = %.0f, read_hold = %.6g", (double)class->readers.acquisitions,
                mean_hold(class->readers));
    if (class->fewest_shards < class->shards)
        fprintf(out, ", fewest_shards = %.0f", class->fewest_shards);
    fputs(class->is_bursty ? " }, -- bursty\n" : " },\n", out);
}

static void put_left_out(FILE *out, LockClasses classes) {
    const char *heading =
        "\n-- These classes count as work. Each is no lock, but a mark for lockdep; or it was "
        "hardly\n"
        "-- ever waited for or passed between CPUs, and so each CPU or task has its own.\n";
    for (const LockClass *class = classes.items; class < classes.items + classes.count; class ++) {
        if (!class->why_left_out)
            continue;
        fprintf(out, "%s--   %s: ", heading, class->why_left_out);
        put_lua_string(out, class->name);
        fputc('\n', out);
        heading = "";
    }
}

/* Returns the warning, if the figures leave no time outside the locks. */
static const char *put_time_between(FILE *out, const Run *run, LockClasses classes) {
    double acquisitions = 0;
    double busy = 0;
    double handing_over = 0; /* outside waits, where lock_stat took it for time between locks */
    for (const LockClass *class = classes.items; class < classes.items + classes.count; class ++) {
        if (class->why_left_out)
            continue;
        acquisitions += class_acquisitions(class);
        busy += class->writers.hold_total + class->writers.wait_total + class->readers.hold_total +
                class->readers.wait_total;
        handing_over += class->hand_over *
                        fmax((double)class->writers.acquisitions - class->writers.contentions, 0);
    }
    double capacity = run->elapsed * run->step_ns * run->cpus;
    double between = acquisitions > 0 ? (capacity - busy - handing_over) / acquisitions : 1000;
    const char *warning = busy > 1.01 * capacity ? OVERFULL : NULL;
    if (warning)
        fprintf(out, "--\n-- Warning: %s\n", warning);
    fprintf(
        out,
        "\n-- The mean time outside the locks, from %u CPUs over %g s.\nlocal between = %.6g\n\n",
        run->cpus, run->elapsed * run->step_ns / 1e9, fmin(fmax(between, 1), MAX_DURATION_STEPS));
    return warning;
}

static void put_table(FILE *out, const char *name, uint32_t measured_cpus) {
    fputs("return {\n  name = ", out);
    put_lua_string(out, name);
    fputs(",\n  cpus = { ", out);
    for (uint32_t cpus = 1; cpus <= MAX_CPUS && (cpus <= 32 || cpus <= 4 * measured_cpus); cpus++)
        if (cpus == measured_cpus || (cpus & (cpus - 1)) == 0)
            fprintf(out, "%s%u", cpus > 1 ? ", " : "", cpus);
    fputs(" },\n  locks = locks,\n"
          "  workload = { transaction = { work(exp(between)), next(options) and choose(options) } "
          "},\n"
          "  variants = next(fewest) and { worst_case = { locks = fewest } },\n}\n",
          out);
}

bool lock_stat_write_scenario(FILE *out, const Results *results, const char **warning) {
    const Run *run = lock_stat_run(results);
    Arena arena = {0};
    LockClasses classes;
    bool has_memory = lock_classes_of(run, &arena, &classes);
    if (has_memory) {
        fputs(PREAMBLE, out);
        *warning = put_time_between(out, run, classes);
        fputs("local classes = {\n", out);
        for (size_t i = 0; i < classes.count; i++)
            if (!classes.items[i].why_left_out)
                put_class(out, &classes.items[i]);
        fprintf(out, "}\n\n%s", BODY);
        put_table(out, results->name, run->cpus);
        put_left_out(out, classes);
    }
    arena_free(&arena);
    return has_memory;
}
