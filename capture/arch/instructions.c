#include "capture/arch/instructions.h"

#if defined(HAVE_ZYDIS) && defined(__x86_64__)
#include <Zydis/Zydis.h>
#include <string.h>

#include "base/compiler.h"

#define IS(name) ZYDIS_MNEMONIC_##name
#define OF(name) ZYDIS_CATEGORY_##name

/* A program with a Zydis of its own gives this code that one. */
const char *decoding_obstacle(void) {
    __builtin_cpu_init();
    return ZydisGetVersion() >> 32 == ZYDIS_VERSION >> 32
               ? NULL
               : "the installed Zydis is not the one that smpsim was built with. Build it again";
}

typedef struct {
    ZydisDecodedInstruction whole;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    bool has_widest_vectors, has_other_operand;
} Decoded;

static uint8_t general_number(ZydisRegister name) {
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    bool is_general = whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15;
    return is_general ? (uint8_t)(whole - ZYDIS_REGISTER_RAX) : NO_REGISTER;
}

static void add_register(Instruction *instruction, Decoded *decoded, ZydisDecodedOperand operand) {
    ZydisRegisterClass sort = ZydisRegisterGetClass(operand.reg.value);
    int id = (uint8_t)ZydisRegisterGetId(operand.reg.value);
    int bit = general_number(operand.reg.value);
    if (sort == ZYDIS_REGCLASS_FLAGS)
        bit = FLAGS_BIT;
    if (operand.encoding == ZYDIS_OPERAND_ENCODING_MASK && operand.reg.value == ZYDIS_REGISTER_K0)
        return; /* which stands for no mask */
    if (sort == ZYDIS_REGCLASS_MASK)
        bit = FIRST_MASK_BIT + id;
    if (sort >= ZYDIS_REGCLASS_XMM && sort <= ZYDIS_REGCLASS_ZMM)
        bit = FIRST_VECTOR_BIT + id;
    decoded->has_widest_vectors |= sort == ZYDIS_REGCLASS_ZMM;
    decoded->has_other_operand |= bit == NO_REGISTER;
    if (bit == NO_REGISTER)
        return;
    if (operand.actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE))
        instruction->reads |= UINT64_C(1) << bit;
    if (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        instruction->writes |= UINT64_C(1) << bit;
    if (bit < GENERAL_REGISTERS && operand.visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT &&
        instruction->operand == NO_REGISTER)
        instruction->operand = (uint8_t)bit;
}

/* An exchange with memory is atomic without a prefix. */
static void add_memory(Instruction *instruction, Decoded *decoded, ZydisDecodedOperand operand) {
    const ZydisDecodedInstruction *whole = &decoded->whole;
    bool is_address = operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN;
    if (operand.encoding != ZYDIS_OPERAND_ENCODING_MODRM_RM || whole->address_width != 64 ||
        operand.mem.segment == ZYDIS_REGISTER_GS ||
        !(is_address || (operand.mem.type == ZYDIS_MEMOP_TYPE_MEM && operand.size >= 8 &&
                         operand.size <= 8 * LARGEST_OPERAND))) {
        decoded->has_other_operand = true;
        return;
    }
    uint64_t origin = operand.mem.base == ZYDIS_REGISTER_RIP ? instruction->pc + whole->length : 0;
    instruction->memory =
        (MemoryOperand){origin + (uint64_t)operand.mem.disp.value,
                        general_number(operand.mem.base),
                        general_number(operand.mem.index),
                        operand.mem.scale,
                        is_address ? 0 : (uint8_t)(operand.size / 8),
                        operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ,
                        operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
                        (whole->attributes & ZYDIS_ATTRIB_HAS_LOCK) || whole->mnemonic == IS(XCHG),
                        operand.mem.segment == ZYDIS_REGISTER_FS && !is_address};
}

static void add_operands(Instruction *instruction, Decoded *decoded) {
    for (size_t i = 0; i < decoded->whole.operand_count; i++) {
        ZydisDecodedOperand operand = decoded->operands[i];
        if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER)
            add_register(instruction, decoded, operand);
        else if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY)
            add_memory(instruction, decoded, operand);
        else if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
            instruction->constant =
                operand.imm.value.u +
                (operand.imm.is_relative ? instruction->pc + instruction->length : 0);
        else
            decoded->has_other_operand = true;
    }
}

/* These four parts are in every processor that has any use for it. */
static bool is_usual_avx512(ZydisISASet set) {
    static const char *const parts[] = {"AVX512F_", "AVX512BW_", "AVX512DQ_", "AVX512CD_"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(ZydisISASetGetString(set), parts[i]))
            return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                   __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512vl");
    return false;
}

/* Only a copy that an experiment has led astray meets one that the host lacks. */
static bool is_on_host(const ZydisDecodedInstruction *whole) {
#define HAS(name, feature)                                                                         \
    case ZYDIS_ISA_EXT_##name:                                                                     \
        return __builtin_cpu_supports(feature)
    switch (whole->meta.isa_ext) {
    case ZYDIS_ISA_EXT_BASE:
    case ZYDIS_ISA_EXT_LONGMODE:
    case ZYDIS_ISA_EXT_SSE:
        HAS(SSE2, "sse2");
        HAS(SSE3, "sse3");
        HAS(SSSE3, "ssse3");
        HAS(SSE4, "sse4.2");
        HAS(AES, "aes");
        HAS(PCLMULQDQ, "pclmul");
        HAS(AVX, "avx");
    case ZYDIS_ISA_EXT_F16C:
        HAS(AVX2, "avx2");
        HAS(FMA, "fma");
        HAS(BMI1, "bmi");
    case ZYDIS_ISA_EXT_LZCNT:
    case ZYDIS_ISA_EXT_MOVBE:
        HAS(BMI2, "bmi2");
    default:
        return is_usual_avx512(whole->meta.isa_set);
    }
#undef HAS
}

static bool only_computes(const ZydisDecodedInstruction *whole) {
    static const ZydisInstructionCategory categories[] = {
        OF(BINARY),    OF(LOGICAL), OF(DATAXFER), OF(CMOV),      OF(SETCC),      OF(SHIFT),
        OF(ROTATE),    OF(BITBYTE), OF(CONVERT),  OF(SEMAPHORE), OF(SSE),        OF(AVX),
        OF(AVX2),      OF(VFMA),    OF(BMI1),     OF(BMI2),      OF(LZCNT),      OF(STTNI),
        OF(BROADCAST), OF(AES),     OF(SHA),      OF(PCLMULQDQ), OF(LOGICAL_FP), OF(AVX512),
        OF(KMASK),     OF(BLEND)};
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        if (whole->meta.category == categories[i])
            return !(whole->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED);
    return false;
}

static Action action_of_computation(const Instruction *instruction, const Decoded *decoded) {
    const ZydisDecodedInstruction *whole = &decoded->whole;
    ZydisMnemonic name = whole->mnemonic;
    if (decoded->has_other_operand || !only_computes(whole) || name == IS(LDMXCSR) ||
        name == IS(VLDMXCSR))
        return DO_REFUSE;
    if (!is_on_host(whole))
        return (uint32_t)instruction->writes ? DO_REFUSE : DO_TOUCH;
    if (name == IS(DIV) || name == IS(IDIV))
        return whole->operand_width >= 32 ? DO_DIVIDE : DO_REFUSE;
    bool is_on_bit = name == IS(BT) || name == IS(BTS) || name == IS(BTR) || name == IS(BTC);
    return is_on_bit && instruction->memory.size && instruction->operand != NO_REGISTER
               ? DO_BIT
               : DO_NATIVELY;
}

/* Their hidden operands are the stack's, so what is left must be the plain form. */
static Action action_on_stack(const Instruction *instruction, const Decoded *decoded,
                              Action action) {
    const ZydisDecodedOperand *first = decoded->operands;
    bool is_plain =
        decoded->whole.operand_count_visible == 0 || first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ||
        (first->type == ZYDIS_OPERAND_TYPE_REGISTER ? instruction->operand != NO_REGISTER
                                                    : instruction->memory.size == 8);
    return is_plain && decoded->whole.operand_width == 64 &&
                   decoded->whole.meta.branch_type != ZYDIS_BRANCH_TYPE_FAR
               ? action
               : DO_REFUSE;
}

static Action action_of(const Instruction *instruction, const Decoded *decoded) {
    const ZydisDecodedInstruction *whole = &decoded->whole;
    ZydisInstructionCategory category = whole->meta.category;
    if (category == OF(COND_BR))
        return instruction->reads == UINT64_C(1) << FLAGS_BIT ? DO_BRANCH : DO_REFUSE;
    if (category == OF(STRINGOP) && whole->address_width == 64)
        return (whole->opcode | 1) == 0xa5   ? DO_COPY_STRING
               : (whole->opcode | 1) == 0xab ? DO_FILL_STRING
                                             : DO_REFUSE;
    if (category == OF(NOP) || category == OF(WIDENOP) || category == OF(PREFETCH))
        return DO_NOTHING;
    switch (whole->mnemonic) {
    case IS(ENDBR64):
    case IS(LFENCE):
    case IS(SFENCE):
    case IS(MFENCE):
        return DO_NOTHING;
    case IS(VZEROUPPER):
        return DO_CLEAR_UPPER;
    case IS(LEA):
        return decoded->has_other_operand || whole->operand_width < 32 ? DO_REFUSE : DO_ADDRESS;
    case IS(JMP):
        return action_on_stack(instruction, decoded, DO_JUMP);
    case IS(CALL):
        return action_on_stack(instruction, decoded, DO_CALL);
    case IS(RET):
        return action_on_stack(instruction, decoded, DO_RETURN);
    case IS(PUSH):
        return action_on_stack(instruction, decoded, DO_PUSH);
    case IS(POP):
        return instruction->memory.size ? DO_REFUSE : action_on_stack(instruction, decoded, DO_POP);
    case IS(LEAVE):
        return action_on_stack(instruction, decoded, DO_LEAVE);
    case IS(PAUSE):
        return DO_PAUSE;
    case IS(RDTSC):
    case IS(RDTSCP):
        return DO_READ_TICKS;
    case IS(SYSCALL):
        return DO_SYSTEM_CALL;
    default:
        return action_of_computation(instruction, decoded);
    }
}

/* Typical of recent cores, from Agner Fog's instruction tables. */
static uint8_t cycles_of(const Decoded *decoded) {
    ZydisElementType type = decoded->operands[0].element_type;
    bool is_float = type == ZYDIS_ELEMENT_TYPE_FLOAT32 || type == ZYDIS_ELEMENT_TYPE_FLOAT64;
    const char *name = ZydisMnemonicGetString(decoded->whole.mnemonic);
    if (decoded->whole.meta.category == OF(DATAXFER))
        return 0;
    if (strstr(name, "div") || strstr(name, "sqrt"))
        return 14;
    bool is_slow = strstr(name, "mul") || decoded->whole.meta.category == OF(CONVERT) ||
                   (is_float && decoded->whole.meta.category != OF(LOGICAL_FP));
    return is_slow && decoded->whole.operand_count_visible > 0 ? 3 : 1;
}

/* The stand-in runs on smpsim's stack, so a register that it does not use takes that one's place.
 */
static bool rename_stack_pointer(Instruction *instruction, const Decoded *decoded, uint8_t *modrm) {
    uint64_t used = instruction->reads | instruction->writes;
    if (!(used >> SP & 1))
        return true;
    uint8_t spare = !(used >> BP & 1) ? BP : !(used >> SI & 1) ? SI : DI;
    for (size_t i = 0; i < decoded->whole.operand_count; i++) {
        ZydisDecodedOperand operand = decoded->operands[i];
        if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER || general_number(operand.reg.value) != SP)
            continue;
        if (operand.size < 32 || (used >> spare & 1))
            return false;
        if (operand.encoding == ZYDIS_OPERAND_ENCODING_MODRM_REG)
            *modrm = (uint8_t)((*modrm & ~0x38) | spare << 3);
        else if (operand.encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM)
            *modrm = (uint8_t)((*modrm & ~7) | spare);
        else
            return false;
    }
    instruction->stack_stand_in = spare;
    return true;
}

/* Makes the address relative to the stand-in itself, and returns the new length. */
static size_t redirect(const ZydisDecodedInstruction *whole, const uint8_t *code, uint8_t *out,
                       const uint8_t *operand) {
    enum { IN_THREAD = 0x64, IN_DATA = 0x3e, RELATIVE = 5 };
    for (size_t i = 0; i < whole->raw.prefix_count; i++)
        out[i] = out[i] == IN_THREAD ? IN_DATA : out[i];
    size_t modrm = whole->raw.modrm.offset;
    size_t tail = (size_t)(whole->raw.imm[0].size + whole->raw.imm[1].size) / 8;
    size_t length = modrm + 1 + sizeof(int32_t) + tail;
    int32_t distance = (int32_t)(operand - (out + length));
    out[modrm] = (uint8_t)((out[modrm] & 0x38) | RELATIVE);
    memcpy(mempcpy(out + modrm + 1, &distance, sizeof distance), code + whole->length - tail, tail);
    return length;
}

static bool make_stand_in(Instruction *instruction, const Decoded *decoded, const uint8_t *code,
                          uint8_t *out, const uint8_t *operand) {
    enum { RETURN = 0xc3 };
    const ZydisDecodedInstruction *whole = &decoded->whole;
    memcpy(out, code, whole->length);
    size_t length = instruction->memory.size ? redirect(whole, code, out, operand) : whole->length;
    out[length] = RETURN;
    return length <= LONGEST_INSTRUCTION &&
           rename_stack_pointer(instruction, decoded, out + whole->raw.modrm.offset);
}

static VectorUse vector_use_of(const Instruction *instruction, const Decoded *decoded) {
    uint64_t used = instruction->reads | instruction->writes;
    ZydisInstructionEncoding encoding = decoded->whole.encoding;
    if (decoded->has_widest_vectors)
        return USES_AVX512;
    if (encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX || (uint8_t)(used >> FIRST_MASK_BIT))
        return USES_NARROW_AVX512;
    if (!(used >> FIRST_VECTOR_BIT))
        return USES_NO_VECTORS;
    return encoding == ZYDIS_INSTRUCTION_ENCODING_VEX ? USES_AVX : USES_SSE;
}

static bool only_clears(const Decoded *decoded) {
    if (decoded->whole.operand_count_visible < 2)
        return false;
    const ZydisDecodedOperand *last = &decoded->operands[decoded->whole.operand_count_visible - 1];
    return strstr(ZydisMnemonicGetString(decoded->whole.mnemonic), "xor") &&
           last->type == ZYDIS_OPERAND_TYPE_REGISTER && last[-1].type == last->type &&
           last[-1].reg.value == last->reg.value;
}

void instruction_decode(Instruction *instruction, uint64_t pc, const uint8_t *code, size_t size,
                        uint8_t stand_in[STAND_IN_BYTES], const uint8_t *operand) {
    *instruction = (Instruction){pc, .operand = NO_REGISTER, .stack_stand_in = NO_REGISTER};
    ZydisDecoder decoder;
    Decoded decoded = {.has_other_operand = false};
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, size, &decoded.whole, decoded.operands)))
        return;
    const ZydisDecodedInstruction *whole = &decoded.whole;
    instruction->length = whole->length;
    add_operands(instruction, &decoded);
    Action action = action_of(instruction, &decoded);
    bool is_native = action == DO_NATIVELY || action == DO_DIVIDE || action == DO_BIT;
    if (is_native && !make_stand_in(instruction, &decoded, code, stand_in, operand))
        return;
    instruction->action = (uint8_t)action;
    instruction->condition = whole->opcode & 15;
    instruction->size = whole->operand_width / 8;
    instruction->cycles = cycles_of(&decoded);
    instruction->vector_use = (uint8_t)vector_use_of(instruction, &decoded);
    instruction->is_signed = whole->mnemonic == IS(IDIV);
    instruction->repeats = whole->attributes & ZYDIS_ATTRIB_HAS_REP;
    instruction->is_fence = whole->mnemonic == IS(MFENCE) || instruction->memory.is_atomic;
    instruction->memory.size = action == DO_NOTHING ? 0 : instruction->memory.size;
    if (action == DO_NATIVELY && only_clears(&decoded))
        instruction->reads = 0;
}

#else

const char *decoding_obstacle(void) {
#ifdef __x86_64__
    return "smpsim was built without Zydis. On Debian, install libzydis-dev and build it again";
#else
    return "smpsim can only read x86-64's instructions. Record it on such a machine";
#endif
}

/* NOLINTBEGIN(readability-non-const-parameter) */
void instruction_decode(Instruction *instruction, uint64_t pc, const uint8_t *code, size_t size,
                        uint8_t stand_in[STAND_IN_BYTES], const uint8_t *operand) {
    (void)code, (void)size, (void)stand_in, (void)operand;
    *instruction = (Instruction){pc, .action = DO_REFUSE};
}
/* NOLINTEND(readability-non-const-parameter) */

#endif
