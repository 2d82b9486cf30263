/* A few pages that the supervisor maps into each program, before its first instruction. They hold
 * its clock, and the arguments that stand in for those of its system calls. */
#pragma once

#include "capture/sources/supervisor/state.h"

enum { STAND_IN_PATH_BYTES = 256, STAND_IN_PATHS = 32 };

/* The first page is private, and cannot be written. Either form of time fits the two spans. */
typedef struct {
    uint8_t code[CLOCK_STUB_BYTES];
    struct timespec for_ever, no_time;
    uint8_t unused[SMALLEST_PAGE_BYTES - CLOCK_STUB_BYTES - 2 * sizeof(struct timespec) - 8];
    uint64_t true_clock;
    LaggingClock clock;
    _Atomic uint32_t cpu; /* that the runner is told it is on */
    char paths[STAND_IN_PATHS][STAND_IN_PATH_BYTES];
} ImplantPages;

struct Implant {
    int file;
    ImplantPages *pages;
    uint32_t next_path;
    /* From the start of the kernel's vDSO, which is the same in every process. */
    uint64_t clock_routine, day_routine, clock_symbol, cpu_symbol, call_instruction, vdso_bytes;
};

/* NULL if that cannot be done. */
Implant *implant_new(void);
void implant_free(Implant *implant);

/* For a thread that is leaving an exec. The first time, it also measures the tolls. */
bool implant_insert(Supervisor *supervisor, Tracee *thread);

#define IN_IMPLANT(process, member) ((process)->implant + offsetof(ImplantPages, member))
