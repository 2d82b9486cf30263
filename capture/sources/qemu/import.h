/* Fills a history with what the plug-in saw. */
#pragma once

#include "capture/observation/observation.h"
#include "capture/sources/qemu/emulator.h"

typedef struct {
    double step_ns;
    bool is_step_given;
} KernelTiming;

/* The observation's names last as long as the emulation does. */
bool observe_kernel(Observation *observation, const Emulation *emulation, KernelTiming timing,
                    Error *error);
