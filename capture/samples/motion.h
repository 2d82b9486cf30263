/* The data that one sample's thread was moving: the streams that it swept, and the lines that it
 * picked here and there. */
#pragma once

#include "capture/samples/profile.h"

/* One stream, or the scattered lines of one instruction. */
typedef struct {
    uint64_t code; /* the same for that instruction in every process */
    uint32_t sample;
    float rate;    /* bytes a nanosecond */
    float density; /* the share of a stream's lines that it uses */
    float lap;     /* the bytes after which a stream was seen to start again, or 0 */
    float error;   /* the factor by which the rate may be out */
    float reach;   /* of the instruction over the whole run, in bytes, once that is known */
    bool is_written, is_stream;
    float stops_per_ns; /* while it was timed */
} Motion;

/* Memory that an instruction was seen to pass over in one sample. */
typedef struct {
    uint64_t code, start, end;
    uint32_t sample;
} Patch;

typedef struct {
    ARRAY(Motion) items; /* in the order of the samples */
    ARRAY(Patch) patches;
    ARRAY(double) losses; /* of time, at a stop */
} Motions;

/* Returns false if the sample does not tell. */
bool add_motions(Motions *motions, Profile *profile, const PlacedSample *sample);

/* Works out each one's reach, from how often different samples' patches meet. */
void find_reaches(Motions *motions, History *history);

/* To follow the last sample. */
void make_up_for_stops(Motions *motions);

/* Where a stream is often seen to start again, so do those that were not followed that far. */
void lend_laps(Motions *motions, History *history);
