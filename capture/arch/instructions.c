#include "capture/arch/instructions.h"

#if defined(HAVE_ZYDIS) && defined(__x86_64__)
#include <Zydis/Zydis.h>

const bool CAN_DECODE_INSTRUCTIONS = true;

static uint8_t number_of(ZydisRegister name) {
    static const ZydisRegister sampled[REGISTER_COUNT] = {
        ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_RBX, ZYDIS_REGISTER_RCX, ZYDIS_REGISTER_RDX,
        ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_RSP,
        ZYDIS_REGISTER_RIP, ZYDIS_REGISTER_R8,  ZYDIS_REGISTER_R9,  ZYDIS_REGISTER_R10,
        ZYDIS_REGISTER_R11, ZYDIS_REGISTER_R12, ZYDIS_REGISTER_R13, ZYDIS_REGISTER_R14,
        ZYDIS_REGISTER_R15};
    uint8_t number = 0;
    while (number < REGISTER_COUNT && sampled[number] != name)
        number++;
    return number;
}

/* An exchange with memory is atomic without a prefix. Thread-local storage is nobody else's. */
static Instruction classify(const ZydisDecodedInstruction *decoded,
                            const ZydisDecodedOperand *operands, uint64_t next_address) {
    if (decoded->mnemonic == ZYDIS_MNEMONIC_PAUSE)
        return (Instruction){.sort = INSTRUCTION_PAUSE};
    bool is_atomic =
        (decoded->attributes & ZYDIS_ATTRIB_HAS_LOCK) || decoded->mnemonic == ZYDIS_MNEMONIC_XCHG;
    for (size_t i = 0; is_atomic && i < decoded->operand_count_visible; i++) {
        const ZydisDecodedOperandMem *memory = &operands[i].mem;
        if (operands[i].type != ZYDIS_OPERAND_TYPE_MEMORY || memory->segment == ZYDIS_REGISTER_FS)
            continue;
        bool is_relative = memory->base == ZYDIS_REGISTER_RIP;
        return (Instruction){INSTRUCTION_ATOMIC,
                             is_relative ? NO_REGISTER : number_of(memory->base),
                             number_of(memory->index), memory->scale,
                             (uint64_t)memory->disp.value + (is_relative ? next_address : 0)};
    }
    return (Instruction){.sort = INSTRUCTION_PLAIN};
}

/* x86 code cannot be read backwards, but a decoder that starts anywhere soon falls into step. */
Instruction instruction_near(const uint8_t code[CODE_BEFORE + CODE_AFTER], uint64_t address) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    Instruction found = {.sort = INSTRUCTION_PLAIN};
    for (size_t offset = 0; offset <= CODE_BEFORE && found.sort == INSTRUCTION_PLAIN;) {
        ZydisDecodedInstruction decoded;
        ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
        bool is_valid = ZYAN_SUCCESS(ZydisDecoderDecodeFull(
            &decoder, code + offset, CODE_BEFORE + CODE_AFTER - offset, &decoded, operands));
        size_t end = offset + (is_valid ? decoded.length : 1);
        if (is_valid && (offset == CODE_BEFORE || end == CODE_BEFORE))
            found = classify(&decoded, operands, address - CODE_BEFORE + end);
        offset = offset < CODE_BEFORE && end > CODE_BEFORE ? CODE_BEFORE : end;
    }
    return found;
}

#else

const bool CAN_DECODE_INSTRUCTIONS = false;

Instruction instruction_near(const uint8_t code[CODE_BEFORE + CODE_AFTER], uint64_t address) {
    (void)code, (void)address;
    return (Instruction){.sort = INSTRUCTION_PLAIN};
}

#endif
