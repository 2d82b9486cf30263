/* Names the kernel's objects by symbol, or by structure and field, and declares them in a trace. */
#pragma once

#include "capture/sources/qemu/run.h"
#include "traces/formats/writer.h"

/* Gives each lock and each shared line its `name`. Returns false if memory runs out. */
bool kernel_declare_objects(KernelRun *run, const KernelSymbols *symbols, TraceWriter *writer);

const char *kernel_site_name(const KernelSymbols *symbols, uint32_t site);
