/* Valgrind hides the newest instructions from a program, so a library may take many more steps
 * under it than it does natively. That is why each module has a speed of its own. */
#include "capture/sources/valgrind/deep/speed.h"

#include <math.h>
#include <signal.h>
#include <string.h>

#include "capture/sources/preload/watch.h"
#include "capture/sources/valgrind/deep/spans.h"

/* Outside these, the two runs cannot have done the same work. */
static const double SHORTEST_STEP_NS = 0.02, LONGEST_STEP_NS = 4;

/* A module that seems much slower than this, and than the rest, has had calls that no tick saw. */
static const double SLOW_STEP_NS = 0.5;

/* Below this, it did its work for a fixed time. */
static const double LEAST_SLOWDOWN = 1.5;

/* A module is taken to have had a few more samples, at the usual speed. */
static const double PRIOR_NS = 12e6;

typedef struct {
    double cpu_ns, user_ns, spinning_ns;
    double module_ns[MOST_MODULES]; /* other than spinning */
} NativeRun;

static double sample_factor(const Census *census) {
    return 1U << census->shift;
}

static double all_steps(const Census *census) {
    double steps = 1;
    for (size_t i = 0; i < MOST_MODULES; i++)
        steps += census->modules[i].steps * sample_factor(census);
    return steps;
}

static void add_up(Speed *speed, const Census *census) {
    double ns = census->kernel_steps * speed->kernel_step_ns;
    for (size_t i = 0; i < MOST_MODULES; i++)
        ns += census->modules[i].steps * speed->step_ns[i];
    speed->total_ns = ns * sample_factor(census);
}

static double estimate_step_ns(ModuleUse use, double cycle_ns) {
    double other_cycles = (use.ticks - use.loop_ticks + 1) / USUAL_INSTRUCTIONS_PER_CYCLE;
    return cycle_ns * (use.loop_pace / PACE_STEPS + other_cycles) / (use.ticks + 1);
}

/* By the module that has most of each span's misses. */
static void add_stalls(Speed *speed, const Census *census) {
    enum { USUAL_CACHE_BYTES = 32 << 20 };
    const DeepLog *log = census->verdicts.log;
    double cache_bytes = host_cache_bytes() > 0 ? host_cache_bytes() : USUAL_CACHE_BYTES;
    double stall_ns[MOST_MODULES] = {0};
    for (const TrafficSpan *span = &log->spans[1]; span <= &log->spans[span_count_in(log)];
         span++) {
        uint64_t module = log->sites[span->site].module;
        stall_ns[module] += span_stall_ns(span, speed->step_ns[module], cache_bytes);
    }
    for (size_t i = 0; i < MOST_MODULES; i++)
        speed->step_ns[i] +=
            stall_ns[i] / fmax(census->modules[i].steps * sample_factor(census), SAMPLE_PERIOD);
}

/* Page faults are not traced, so their time goes to the steps. */
void speed_estimate(Speed *speed, const Census *census, double faults, double step_ns) {
    double cycle_ns = calibrate_cycle_ns();
    speed->kernel_step_ns = 1.0 / STEPS_PER_KERNEL_NS;
    speed->fault_ns = faults > 0 ? faults * calibrate_page_fault_ns() : 0;
    double extra_ns = speed->fault_ns / all_steps(census);
    double user_ns = 0;
    for (size_t i = 0; i < MOST_MODULES; i++)
        speed->step_ns[i] = step_ns > 0 ? step_ns : estimate_step_ns(census->modules[i], cycle_ns);
    if (step_ns == 0)
        add_stalls(speed, census);
    for (size_t i = 0; i < MOST_MODULES; i++) {
        speed->step_ns[i] += extra_ns;
        user_ns += speed->step_ns[i] * census->modules[i].steps * sample_factor(census);
    }
    speed->usual_step_ns = fmax(user_ns / all_steps(census), SHORTEST_STEP_NS);
    add_up(speed, census);
}

double speed_share_in_calls(const Speed *speed, const Census *census, DoubtKind kind) {
    double steps = rivalry_time(census->in_calls[kind]);
    double fault_ns = kind == DOUBT_KERNEL ? speed->fault_ns : 0;
    return (steps * speed->kernel_step_ns * sample_factor(census) + fault_ns) /
           fmax(speed->total_ns, 1);
}

static uint32_t traced_module(const DeepLog *log, const Shared *shared,
                              const ThreadSample *sample) {
    const Mapping *mapping = mapping_in(sample, sample->pc);
    for (uint32_t i = 1; mapping && i <= log->module_count; i++)
        if (strcmp(log->modules[i].path, shared->modules[mapping->module % MOST_MODULES].path) == 0)
            return i;
    return 0;
}

static void share_out(NativeRun *run, const Shared *shared, const DeepLog *log) {
    for (const ThreadSample *sample = &shared->samples[1];
         sample <= &shared->samples[shared->sample_count]; sample++)
        *(sample->is_spinning && log->spin_waits > 0
              ? &run->spinning_ns
              : &run->module_ns[traced_module(log, shared, sample)]) += sample->user_ns;
}

static const char *rerun_natively(NativeRun *run, const Rerun *rerun, const DeepLog *log,
                                  const Machine *host, double most_ns) {
    WatchOptions options = rerun_options(rerun);
    options.runs_on_one_cpu = true;
    options.sampled_on = host;
    Watch watch;
    if (!watch_start(&watch, options, &(Error){0}))
        return "it could not be started again";
    watch_wait(&watch, most_ns);
    bool has_ended = watch.child.has_ended;
    for (int signal = SIGTERM; !watch.child.has_ended; signal = SIGKILL) {
        kill(watch.child.id, signal);
        watch_wait(&watch, child_age_ns(&watch.child) + 1e10);
    }
    share_out(run, watch.shared, log);
    run->cpu_ns = (double)cpu_ns_in(&watch.child.usage);
    run->user_ns = 1e9 * (double)watch.child.usage.ru_utime.tv_sec +
                   1e3 * (double)watch.child.usage.ru_utime.tv_usec;
    bool has_failed = command_has_failed(child_end(&watch.child));
    watch_free(&watch);
    return !has_ended   ? "it took longer by itself on one CPU than under the tracer"
           : has_failed ? "it failed when it was run again"
                        : NULL;
}

/* The simulated machine charges these again. */
static double ns_of_costs(const Census *census, ModuleUse use, const Machine *machine) {
    return (use.atomics * steps_from_ticks(machine->atomic_cost) +
            use.holds * steps_from_ticks(machine->lock_cost)) *
           sample_factor(census);
}

/* Page faults were not traced, so their time goes to the steps. Yields and waits are no work. */
static double share_kernel_time(Speed *speed, const Census *census, const NativeRun *run,
                                const Machine *machine) {
    double wait_ns = steps_from_ticks(machine->context_switch + 2 * machine->syscall_cost);
    double native_ns = fmax(run->cpu_ns - run->user_ns - census->waits * wait_ns, 0);
    double traced_ns = census->kernel_steps * sample_factor(census) / STEPS_PER_KERNEL_NS;
    speed->kernel_step_ns = fmin(native_ns / fmax(traced_ns, 1), 1) / STEPS_PER_KERNEL_NS;
    double most_ns =
        census->verdicts.log->spin_waits > 0 ? (run->user_ns - run->spinning_ns) / 10 : INFINITY;
    return fmax(fmin(native_ns - traced_ns, most_ns), 0);
}

static void fit(Speed *speed, const Census *census, const NativeRun *run, const Machine *machine) {
    speed->fault_ns = share_kernel_time(speed, census, run, machine);
    double work_ns = run->user_ns - run->spinning_ns + speed->fault_ns -
                     ns_of_costs(census, (ModuleUse){.holds = census->library_holds}, machine);
    for (size_t i = 0; i < MOST_MODULES; i++)
        work_ns -= ns_of_costs(census, census->modules[i], machine);
    double usual_ns = speed->usual_step_ns = fmax(work_ns / all_steps(census), SHORTEST_STEP_NS);

    double fitted_ns = usual_ns;
    for (size_t i = 0; i < MOST_MODULES; i++) {
        double steps = census->modules[i].steps * sample_factor(census);
        double own_ns =
            fmax(run->module_ns[i] - ns_of_costs(census, census->modules[i], machine), 0);
        speed->step_ns[i] =
            run->module_ns[i] > 0 ? (own_ns + PRIOR_NS) / (steps + PRIOR_NS / usual_ns) : usual_ns;
        speed->step_ns[i] = fmin(speed->step_ns[i], fmax(2 * usual_ns, SLOW_STEP_NS));
        fitted_ns += steps * speed->step_ns[i];
    }
    for (size_t i = 0; i < MOST_MODULES; i++)
        speed->step_ns[i] *= usual_ns * all_steps(census) / fitted_ns;
    add_up(speed, census);
}

const char *speed_measure(Speed *speed, const Census *census, const Rerun *rerun,
                          const Machine *machine, double traced_ns) {
    NativeRun run = {0};
    const char *obstacle =
        rerun_natively(&run, rerun, census->verdicts.log, machine, traced_ns + 1e9);
    if (obstacle)
        return obstacle;
    if (run.spinning_ns > 0.9 * run.user_ns && run.spinning_ns > 0)
        return "its threads did little but spin when it ran by itself on one CPU";
    double steps = all_steps(census) + census->kernel_steps * sample_factor(census);
    if (run.cpu_ns < SHORTEST_STEP_NS * steps)
        return "it did far less when it was run again";
    if (run.user_ns - run.spinning_ns > LONGEST_STEP_NS * (steps + 2 * speed->total_ns) ||
        (run.spinning_ns == 0 && LEAST_SLOWDOWN * run.cpu_ns > traced_ns))
        return "it did far more when it was run again, as it does if it runs for a fixed time";
    fit(speed, census, &run, machine);
    return NULL;
}
