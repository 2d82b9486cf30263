/* The files of scenarios/machines/, which the build compiles in so that they are always found. */
#pragma once

typedef struct {
    const char *name, *description;
    const char *source;
} Preset;

/* Ends with a NULL name. */
extern const Preset PRESETS[];
