/* Turns spinning into waiting. On one CPU a thread that spins only keeps the one that it waits for
 * from running, so it is put to sleep until its word changes, and the wait is logged. From then on
 * it gets fine ticks, which find its next spin soon after that begins. */
#pragma once

#include "capture/ahead/spins.h"
#include "capture/sources/preload/library/preload.h"

#pragma GCC visibility push(hidden)

/* Whether it is a wait for sure, or has proved to be one. The thread is busy. */
bool parking_is_wait(const Spin *spin);

typedef struct {
    const Registers *registers;
    const void *caller; /* of a yield, where the copy is to go first; or NULL */
    Spin spin;
    bool is_for_lock, has_ended;
} SpinStop;

/* The way into and out of a fine tick's handler is no work of the program's. Returns what is. */
double parking_take_off_signal(double work_ns);

/* These two are for a thread that is paused and busy. `work_ns` is what it has been charged since
 * it last ran in the library. Each leaves a fine tick due, if one is wanted. */
void parking_wait(const SpinStop *stop, double work_ns);
void parking_note_work(double work_ns);

/* For a thread that goes back to the program's code. */
void parking_resume(bool has_waited);

/* For when the pause is over, since one that comes in a pause is dropped. */
void parking_set_fine_tick(void);

#pragma GCC visibility pop
