/* What the plug-in's log comes to: each task's own actions, and runs of the scheduler's paths. */
#pragma once

#include "capture/history/history.h"
#include "capture/history/vote.h"
#include "capture/sources/qemu/stream.h"
#include "capture/sources/qemu/symbols.h"

/* A lock or a cache line, in one life of the memory that it lies in. */
typedef struct {
    uint64_t address; /* in a line, of its first atomic, or else of its first store */
    uint32_t site;
    uint16_t cache, offset;
    uint8_t sort, scope;
    uint8_t strongest_use; /* of a line: 0 for a load, 1 for a store, 2 for an atomic */
    bool is_used;          /* by something that the trace has */
    uint32_t writes;
    Vote tasks, cpus;
    uint32_t number; /* in the history, or 0 */
} KernelObject;

typedef struct {
    KernelStream stream;
    uint32_t number; /* among the log's names */
    uint32_t commits;
    bool is_programs; /* it is part of the command, and no thread of the kernel's */
    uint32_t thread;  /* in the history, or 0 */
} KernelTask;

typedef struct {
    uint32_t waker, sleeper;
    bool is_dropped;
} WakeUp;

enum { MOST_PATH_RUNS = 64 };

/* An even sample of them. */
typedef struct {
    KernelStream runs[MOST_PATH_RUNS];
    size_t count, seen;
    unsigned halvings;
} PathRuns;

typedef struct {
    const KernelLog *log;
    bool keeps_time; /* so interrupts come as often as they should, and stay in their tasks */

    ARRAY(KernelTask) tasks;
    ARRAY(KernelObject) objects;
    ARRAY(WakeUp) wake_ups;
    PathRuns paths[PATH_COUNT];
    uint64_t commits, cross_calls;
    uint64_t programs_steps, background_steps;

    /* These are what kernel_judge_sharing finds. */
    uint32_t workers; /* tasks with a part in the steady work */
    bool has_several_cpus;
    uint64_t shared_user_atomics, waits;

    Arena arena;
} KernelRun;

/* extraction.c. The first two members are given. Returns false if memory runs out. */
bool kernel_extract(KernelRun *run);
void kernel_run_free(KernelRun *run);

/* sharing.c: gives each object its scope, and drops the wake-ups that a replay cannot keep. */
void kernel_judge_sharing(KernelRun *run, const KernelSymbols *symbols);

/* The place of an object among the per-CPU variables; NULL if it is none of them. */
const KernelSymbol *per_cpu_symbol_of(const KernelRun *run, const KernelSymbols *symbols,
                                      uint64_t address, uint64_t *offset);
