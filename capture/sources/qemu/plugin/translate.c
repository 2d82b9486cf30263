/* Chooses what to report of each instruction, when QEMU translates it. */
#include <string.h>

#include "capture/sources/qemu/plugin/plugin.h"

typedef enum {
    DOES_OTHER,
    DOES_OWN_ACCESS, /* to the stack, or to this CPU's data */
    DOES_CALL,
    DOES_RETURN,
    DOES_ATOMIC,
    DOES_PAUSE,
    DOES_REPEATED_STORE,
    DOES_SYSTEM_CALL,
    DOES_IRET,
} Behaviour;

enum { PREFIX_LOCK = 0xf0, PREFIX_REPEAT = 0xf3, PREFIX_GS = 0x65, SWITCH_CODE_BYTES = 0x40 };

/* Crossing into the kernel and back drains the processor. These are assumed: 100 and 300 cycles. */
enum { STEPS_OF_A_SYSTEM_CALL = 160, STEPS_OF_AN_INTERRUPT = 480 };

void read_instruction(const QemuInstruction *instruction, int version, uint8_t bytes[16]) {
    size_t size = qemu_plugin_insn_size(instruction);
    memset(bytes, 0, 16);
    if (version >= 3)
        qemu_plugin_insn_data(instruction, bytes, size);
    else
        memcpy(bytes, qemu_plugin_insn_data(instruction, NULL, 0), size);
}

static bool is_prefix(uint8_t byte) {
    static const uint8_t prefixes[] = {0xf0, 0xf2, 0xf3, 0x26, 0x2e, 0x36,
                                       0x3e, 0x64, 0x65, 0x66, 0x67};
    return (byte & 0xf0) == 0x40 || memchr(prefixes, byte, sizeof prefixes);
}

static Behaviour behaviour_of(const uint8_t bytes[16]) {
    size_t prefixes = 0;
    while (prefixes < 14 && is_prefix(bytes[prefixes]))
        prefixes++;
    uint8_t opcode = bytes[prefixes];
    uint8_t operands = bytes[prefixes + 1];
    bool repeats = memchr(bytes, PREFIX_REPEAT, prefixes);
    bool is_exchange = (opcode & 0xfe) == 0x86 && operands < 0xc0;
    bool is_push_or_pop = (opcode & 0xf0) == 0x50;
    if (opcode == 0xe8 || (opcode == 0xff && (operands >> 3 & 7) == 2))
        return DOES_CALL;
    if (opcode == 0xc3)
        return DOES_RETURN;
    if (opcode == 0x0f && operands == 0x05)
        return DOES_SYSTEM_CALL;
    if (opcode == 0xcf)
        return DOES_IRET;
    if (is_push_or_pop || memchr(bytes, PREFIX_GS, prefixes))
        return DOES_OWN_ACCESS;
    if (is_exchange || memchr(bytes, PREFIX_LOCK, prefixes))
        return DOES_ATOMIC;
    if (repeats && ((opcode & 0xfe) == 0xa4 || (opcode & 0xfe) == 0xaa))
        return DOES_REPEATED_STORE;
    return repeats && opcode == 0x90 ? DOES_PAUSE : DOES_OTHER;
}

/* It is `mov thread.sp(%rsi), %rsp`. */
static bool loads_next_stack(uint64_t address, const uint8_t *bytes) {
    return address - kernel_log->layout.switch_code < SWITCH_CODE_BYTES &&
           memcmp(bytes, "\x48\x8b\xa6", 3) == 0;
}

static QemuOnMemory *watcher_of(Behaviour behaviour, uint64_t address, const uint8_t *bytes) {
    if (behaviour == DOES_ATOMIC)
        return on_atomic;
    if (behaviour == DOES_REPEATED_STORE)
        return on_repeated_store;
    if (!is_kernel_address(address) || behaviour == DOES_OWN_ACCESS)
        return NULL;
    if (behaviour == DOES_CALL)
        return on_call;
    if (behaviour == DOES_RETURN)
        return on_return;
    return loads_next_stack(address, bytes) ? on_switch : on_access;
}

static Behaviour instrument(QemuInstruction *instruction, int version) {
    uint64_t address = qemu_plugin_insn_vaddr(instruction);
    void *context = (void *)address; /* NOLINT(performance-no-int-to-ptr) */
    uint8_t bytes[16];
    read_instruction(instruction, version, bytes);
    Behaviour behaviour = behaviour_of(bytes);
    QemuOnMemory *watcher = watcher_of(behaviour, address, bytes);
    if (address == kernel_log->layout.iret || behaviour == DOES_PAUSE)
        qemu_plugin_register_vcpu_insn_exec_cb(
            instruction, behaviour == DOES_PAUSE ? on_pause : on_iret, QEMU_NO_REGISTERS, context);
    else if (watcher)
        qemu_plugin_register_vcpu_mem_cb(instruction, watcher, QEMU_NO_REGISTERS,
                                         QEMU_LOADS_AND_STORES, context);
    return behaviour;
}

static uint16_t routine_at(uint64_t address) {
    for (uint32_t i = 0; is_kernel_address(address) && i < kernel_log->routine_count; i++)
        if (kernel_log->routines[i].address == address)
            return (uint16_t)(i + 1);
    return 0;
}

/* QEMU runs a block again for each round of a repeated store, so those count by their bytes. */
static uint16_t steps_of(Behaviour behaviour) {
    if (behaviour == DOES_SYSTEM_CALL)
        return STEPS_OF_A_SYSTEM_CALL;
    return behaviour == DOES_IRET ? STEPS_OF_AN_INTERRUPT : behaviour != DOES_REPEATED_STORE;
}

void instrument_block(QemuBlock *block, int version) {
    uint64_t address = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(block, 0));
    BlockFacts facts = {.context = NULL};
    facts.routine = routine_at(address);
    facts.is_in_user_space = !is_kernel_address(address);
    for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++)
        facts.steps += steps_of(instrument(qemu_plugin_tb_get_insn(block, i), version));
    qemu_plugin_register_vcpu_tb_exec_cb(block, on_block, QEMU_NO_REGISTERS, facts.context);
}
