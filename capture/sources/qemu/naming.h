/* Names the kernel's objects by symbol, or by structure and field, and adds them to a history. */
#pragma once

#include "capture/sources/qemu/run.h"

/* Gives each lock and each shared line its `number`. Returns false if memory runs out. */
bool kernel_add_objects(KernelRun *run, const KernelSymbols *symbols, History *history);

const char *kernel_site_name(const KernelSymbols *symbols, uint32_t site);
