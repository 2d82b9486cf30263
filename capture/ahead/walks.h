/* How a burst moves through memory, and how far a thread has got when it is stopped again. Those
 * two give its traffic, in real time. */
#pragma once

#include "capture/ahead/sample.h"
#include "capture/arch/thread_copy.h"

/* The accesses of one instruction in a burst. */
typedef struct {
    uint64_t pc, first, last;
    float first_ns, last_ns;
    uint32_t lines;
    bool rises, falls, is_written;
    uint32_t even_steps; /* to a near line, or as far as the last one */
    int64_t last_step;
} Walk;

enum { MOST_WALKS = 256 };

/* Those that are left over have no lines. */
typedef struct {
    Walk items[MOST_WALKS];
} Walks;

void find_walks(Walks *walks, const SampledAccess *accesses, size_t count);

/* NULL if the table was full. */
Walk *walk_of(Walks *walks, uint64_t pc);

/* Whether it goes one way, through many lines, for most of the burst. */
bool is_stream(const Walk *walk, float burst_ns);

/* Counts a loop's rounds, by the registers that change by equal steps. */
typedef struct {
    uint64_t pc, general[GENERAL_REGISTERS];
    int64_t steps[GENERAL_REGISTERS]; /* 0 for any other register */
    uint32_t rounds;                  /* in the burst */
} Odometer;

void odometer_begin(Odometer *odometer, const Registers *registers);

/* To follow each step of the burst. */
void odometer_note(Odometer *odometer, const Registers *registers);

bool odometer_counts(const Odometer *odometer);

/* For a later stop, as the copy comes to the same place. Returns how many times the burst's rounds
 * have been done since the last reading, if that is no more than `most`; else 0. */
float odometer_read(Odometer *odometer, const Registers *registers, float most);
