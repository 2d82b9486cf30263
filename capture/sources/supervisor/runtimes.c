#include "capture/sources/supervisor/runtimes.h"

#include <string.h>

#include "base/text.h"
#include "sim/flow.h"

typedef struct {
    const char *pattern;
    RuntimeTask task;
} TaskRule;

static const TaskRule THREADS[] = {
    {"GC Thread*", TASK_COLLECTING},    {"G1 *", TASK_COLLECTING},
    {"VM Thread", TASK_COLLECTING},     {"ZWorker*", TASK_COLLECTING},
    {"ZDriver*", TASK_COLLECTING},      {"Shenandoah*", TASK_COLLECTING},
    {"C1 Compiler*", TASK_COMPILING},   {"C2 Compiler*", TASK_COMPILING},
    {"JVMCI*", TASK_COMPILING},         {"VM Periodic*", TASK_WATCHING},
    {"Monitor Deflati", TASK_WATCHING}, {"Service Thread", TASK_WATCHING},
    {"Sweeper thread", TASK_WATCHING},  {"Common-Cleaner", TASK_WATCHING}};

static const TaskRule ROUTINES[] = {{"runtime.gcBgMarkWorker*", TASK_COLLECTING},
                                    {"runtime.gcAssistAlloc*", TASK_COLLECTING},
                                    {"runtime.gcDrain*", TASK_COLLECTING},
                                    {"runtime.gcStart*", TASK_COLLECTING},
                                    {"runtime.gcMarkDone*", TASK_COLLECTING},
                                    {"runtime.bgsweep", TASK_COLLECTING},
                                    {"runtime.bgscavenge", TASK_COLLECTING},
                                    {"runtime.sweepone", TASK_COLLECTING},
                                    {"runtime.GC", TASK_COLLECTING},
                                    {"runtime.findrunnable", TASK_SEARCHING},
                                    {"runtime.findRunnable", TASK_SEARCHING},
                                    {"runtime.procyield*", TASK_SEARCHING},
                                    {"runtime.osyield", TASK_SEARCHING},
                                    {"runtime.newproc*", TASK_STARTING},
                                    {"*sync.(*Mutex).unlockSlow", TASK_UNLOCKING},
                                    {"Object.wait*", TASK_AWAITING},
                                    {"Unsafe.park", TASK_AWAITING},
                                    {"Thread.start0", TASK_STARTING},
                                    {"runtime.sysmon", TASK_WATCHING},
                                    {"TaskTerminator::*", TASK_SEARCHING},
                                    {"ObjectMonitor::TrySpin", TASK_SEARCHING},
                                    {"SpinPause", TASK_SEARCHING}};

static RuntimeTask find_task(const TaskRule *rules, size_t count, const char *name) {
    for (size_t i = 0; name && i < count; i++)
        if (matches_pattern(rules[i].pattern, name))
            return rules[i].task;
    return TASK_NONE;
}

RuntimeTask runtime_task_of(const Tracee *thread) {
    return thread->process->jvm ? find_task(THREADS, COUNT_OF(THREADS), thread->name) : TASK_NONE;
}

uint32_t runtime_count_like_compilers(const Tracee *thread) {
    uint32_t count = 1;
    if (runtime_task_of(thread) != TASK_COMPILING)
        return count;
    FOR_EACH_TRACED(other, thread->supervisor)
    count += other != thread && other->state == THREAD_READY && other->process == thread->process &&
             strcmp(other->name, thread->name) == 0;
    return count;
}

RuntimeTask runtime_task_in(const char *routine) {
    return find_task(ROUTINES, COUNT_OF(ROUTINES), routine);
}

/* The first match counts. */
static const struct {
    const char *pattern;
    AtomicsSort sort;
} ATOMICS[] = {{"runtime.lock*", ATOMICS_UNKNOWN},
               {"sync.(*RWMutex).RUnlock", ATOMICS_END_READING},
               {"sync.(*RWMutex).*", ATOMICS_OF_NO_LOCK},
               {"sync.(*WaitGroup).*", ATOMICS_OF_NO_LOCK},
               {"*sync.(*Mutex).*", ATOMICS_OF_GO_MUTEX},
               {"runtime.*", ATOMICS_OF_NO_LOCK},
               {"Striped64.*", ATOMICS_SPREAD},
               {"LongAdder.add", ATOMICS_SPREAD},
               {"DoubleAdder.add", ATOMICS_SPREAD},
               {"LongAccumulator.accumulate", ATOMICS_SPREAD},
               {"DoubleAccumulator.accumulate", ATOMICS_SPREAD},
               {"ConcurrentHashMap.addCount", ATOMICS_SPREAD},
               {"ConcurrentHashMap.fullAddCount", ATOMICS_SPREAD}};

AtomicsSort runtime_atomics_in(const char *routine) {
    for (size_t i = 0; routine && i < COUNT_OF(ATOMICS); i++)
        if (matches_pattern(ATOMICS[i].pattern, routine))
            return ATOMICS[i].sort;
    return ATOMICS_UNKNOWN;
}

const char *runtime_task_name(RuntimeTask task) {
    return task == TASK_COLLECTING  ? COLLECTOR_ROUTINE
           : task == TASK_COMPILING ? COMPILER_ROUTINE
                                    : NULL;
}
