/* Runs a command under a kernel in QEMU, and passes on its output. */
#pragma once

#include "base/command_end.h"
#include "capture/sources/qemu/symbols.h"

typedef struct {
    const char *image;
    char *const *command;
    uint32_t cpus;

    KernelLog *log; /* NULL if there is none */
    KernelSymbols symbols;
    double qemu_version;
    bool keeps_time; /* the guest's clock counts its instructions */
    CommandEnd end;
} Emulation;

/* The first three members are given. It must be freed either way. */
bool emulation_run(Emulation *emulation, Error *error);
void emulation_free(Emulation *emulation);
