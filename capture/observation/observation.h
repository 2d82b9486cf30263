/* All that a source has seen of a program, and the one way from there to a trace. */
#pragma once

#include "capture/history/lock_trace.h"
#include "capture/samples/profile.h"

typedef struct {
    History history;
    Profile profile; /* empty unless the history is sampled */
    ProgramPlaces places;
    TraceFacts facts;
    double duration_ns;
    CaptureSummary summary; /* to which the source adds its own warnings */
} Observation;

/* It must not be moved afterwards. */
void observation_init(Observation *observation, CostRange costs);

/* For a source, once it has all its places. */
void observation_set_places(Observation *observation, ProgramPlaces places);

/* Fails if no thread did anything. */
bool observation_check_work(const Observation *observation, const char *command, Error *error);

/* Works out what the events and the samples mean, names them, and writes the trace. */
bool observation_write(Observation *observation, FILE *out, Error *error);

void observation_free(Observation *observation);
