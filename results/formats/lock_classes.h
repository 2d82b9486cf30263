/* What lock_stat's rows say about each class of lock: whether CPUs share it, what kind it is, and
 * how many locks it stands for. */
#pragma once

#include "results/results.h"

typedef struct {
    const char *name;
    Counters writers, readers; /* with times in nanoseconds */
    double bounces;
    bool has_readers;

    const char *why_left_out; /* NULL if it is simulated */
    const char *kind;
    double fewest_shards;     /* that its holds allow */
    double shards, hand_over; /* fitted to its contentions */
    bool is_bursty;           /* it had more contentions than any such fit gives */
} LockClass;

typedef struct {
    LockClass *items; /* the most often taken first */
    size_t count;
} LockClasses;

/* The run must know its CPUs and its elapsed time. Returns false if memory runs out. */
bool lock_classes_of(const Run *run, Arena *arena, LockClasses *classes);

static inline double class_acquisitions(const LockClass *class) {
    return (double)class->writers.acquisitions + (double)class->readers.acquisitions;
}
