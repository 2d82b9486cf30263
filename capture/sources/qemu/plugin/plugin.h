/* The plug-in's files share these. QEMU runs all the guest's CPUs on one thread. */
#pragma once

#include "capture/sources/qemu/log.h"
#include "capture/sources/qemu/plugin/qemu.h"

extern KernelLog *kernel_log;
extern const uint8_t *guest_ram;
extern bool is_tracing;

/* translate.c */
void instrument_block(QemuBlock *block, int version);
void read_instruction(const QemuInstruction *instruction, int version, uint8_t bytes[16]);

/* follow.c. A callback's context is the number that it says. */
typedef union {
    struct {
        uint16_t steps, routine; /* the routine that starts here, plus one; or 0 */
        bool is_in_user_space;
    };
    void *context;
} BlockFacts;

bool follow_init(void);
QemuOnCode on_block; /* BlockFacts */
QemuOnCode on_iret, on_commit;
QemuOnCode on_pause; /* its address, as for the rest */
QemuOnMemory on_call, on_return, on_switch, on_atomic, on_access, on_repeated_store;

/* memory.c */
uint64_t guest_read(uint64_t address); /* 0 if nothing is there */
uint64_t guest_clock(void);
void find_slab_object(KernelEntry *entry);
