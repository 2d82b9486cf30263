/* Turns what the plug-in saw into a trace. */
#pragma once

#include <stdio.h>

#include "capture/history/warnings.h"
#include "capture/launch/calibrate.h"
#include "capture/sources/qemu/emulator.h"

typedef struct {
    CostRange costs;
    double step_ns;
    bool is_step_given;
} KernelTiming;

/* The summary's warnings must be freed either way. */
bool export_kernel_trace(const Emulation *emulation, const KernelTiming *timing, FILE *out,
                         CaptureSummary *summary, Error *error);
