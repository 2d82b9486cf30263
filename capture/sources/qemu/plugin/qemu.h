/* The part of QEMU's interface for plug-ins that this one uses. Debian ships no header for it. It
 * is the same in versions 1 to 7 of the interface, except where noted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint64_t QemuId;
typedef struct QemuBlock QemuBlock;
typedef struct QemuInstruction QemuInstruction;
typedef struct QemuPlace QemuPlace;

typedef struct {
    const char *target;
    int oldest_version, version;
} QemuFacts;

enum { QEMU_NO_REGISTERS = 0, QEMU_LOADS_AND_STORES = 3 };

typedef void QemuOnCode(unsigned cpu, void *context);
typedef void QemuOnMemory(unsigned cpu, uint32_t access, uint64_t address, void *context);

/* Before this version, the next two take no context, and their callbacks get the id first. From it
 * on, their callbacks get the context last. A translation's also gets its block. */
enum { QEMU_FIRST_WITH_CONTEXTS = 7 };
typedef void QemuCallback(void);
void qemu_plugin_register_vcpu_tb_trans_cb(QemuId id, QemuCallback *callback, void *context);
void qemu_plugin_reset(QemuId id, QemuCallback *callback, void *context);

void qemu_plugin_register_vcpu_tb_exec_cb(QemuBlock *block, QemuOnCode *callback, int flags,
                                          void *context);
void qemu_plugin_register_vcpu_insn_exec_cb(QemuInstruction *instruction, QemuOnCode *callback,
                                            int flags, void *context);
void qemu_plugin_register_vcpu_mem_cb(QemuInstruction *instruction, QemuOnMemory *callback,
                                      int flags, int accesses, void *context);

size_t qemu_plugin_tb_n_insns(const QemuBlock *block);
QemuInstruction *qemu_plugin_tb_get_insn(const QemuBlock *block, size_t index);
size_t qemu_plugin_insn_size(const QemuInstruction *instruction);
uint64_t qemu_plugin_insn_vaddr(const QemuInstruction *instruction);
/* From version 3 it copies the bytes. Before that it returns them, and ignores the last two. */
void *qemu_plugin_insn_data(const QemuInstruction *instruction, void *bytes, size_t size);

bool qemu_plugin_mem_is_store(uint32_t access);
unsigned qemu_plugin_mem_size_shift(uint32_t access);
QemuPlace *qemu_plugin_get_hwaddr(uint32_t access, uint64_t address);
uint64_t qemu_plugin_hwaddr_phys_addr(const QemuPlace *place);

/* What QEMU looks for in a plug-in. */
__attribute__((visibility("default"))) extern int qemu_plugin_version;
__attribute__((visibility("default"))) int qemu_plugin_install(QemuId id, const QemuFacts *facts,
                                                               int count, char **arguments);
