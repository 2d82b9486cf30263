/* Turns what the plug-in saw into a trace. */
#pragma once

#include <stdio.h>

#include "capture/calibrate.h"
#include "capture/qemu/emulator.h"
#include "capture/sync/warnings.h"

typedef struct {
    CostRange costs;
    double step_ns;
    bool is_step_given;
} KernelTiming;

/* The summary's warnings must be freed either way. */
bool export_kernel_trace(const Emulation *emulation, const KernelTiming *timing, FILE *out,
                         CaptureSummary *summary, Error *error);
