/* Adds the counting and the reports to each block of the program's code. */
#include "capture/sources/valgrind/tool/deep/deep.h"
#include "capture/sources/valgrind/tool/rewriting.h"

#include <pub_tool_aspacemgr.h>
#include <pub_tool_debuginfo.h>
#include <pub_tool_mallocfree.h>

typedef struct {
    IRSB *out;
    Bool *is_private;           /* by temporary: an address on the stack, or thread-local */
    Addr address, next_address; /* of the current instruction */
    Bool is_unwatched;          /* the loads and stores of that instruction */
    ULong uncounted;            /* instructions */
} Rewrite;

static void add(Rewrite *rewrite, IRStmt *statement) {
    addStmtToIRSB(rewrite->out, statement);
}

static IRExpr *read_register(Rewrite *rewrite, Int offset) {
    return compute(rewrite->out, Ity_I64, IRExpr_Get(offset, Ity_I64));
}

/* A helper may change `running`, and saying so keeps the loads of it in their places. */
static void may_change_running(IRDirty *call) {
    call->mFx = Ifx_Modify;
    call->mAddr = constant((Addr)&running);
    call->mSize = sizeof running;
}

#define CALL(rewrite, helper, arguments, condition)                                                \
    may_change_running(add_call((rewrite)->out, #helper, helper, arguments, condition))

static void count_instructions(Rewrite *rewrite) {
    move_amount(rewrite->out, &rewrite->uncounted, &running.clock);
}

static IRExpr *describe(const Rewrite *rewrite, IRType type) {
    return constant(rewrite->address | (ULong)sizeofIRType(type) << SIZE_SHIFT |
                    rewrite->uncounted << STEPS_SHIFT);
}

static Bool is_private(const Rewrite *rewrite, const IRExpr *atom) {
    return atom->tag == Iex_RdTmp && rewrite->is_private[atom->Iex.RdTmp.tmp];
}

static Bool gives_private_address(const Rewrite *rewrite, const IRExpr *expression) {
    if (expression->tag == Iex_Get)
        return expression->Iex.Get.offset == REGISTER(RSP) ||
               expression->Iex.Get.offset == REGISTER(FS_CONST);
    if (expression->tag != Iex_Binop)
        return is_private(rewrite, expression);
    IROp operation = expression->Iex.Binop.op;
    return (operation == Iop_Add64 && is_private(rewrite, expression->Iex.Binop.arg2)) ||
           ((operation == Iop_Add64 || operation == Iop_Sub64) &&
            is_private(rewrite, expression->Iex.Binop.arg1));
}

static Bool is_read_only(const IRExpr *address) {
    const NSegment *segment =
        address->tag == Iex_Const ? VG_(am_find_nsegment)(address->Iex.Const.con->Ico.U64) : NULL;
    return segment && segment->kind == SkFileC && !segment->hasW;
}

/* Multiplying by the golden ratio picks lines evenly, at any stride. */
static void add_cache_use(Rewrite *rewrite, IRExpr *address, Bool is_store) {
    if (is_private(rewrite, address) || address->tag == Iex_Const)
        return;
    IRExpr *line = combine(rewrite->out, Iop_Shr64, address, IRExpr_Const(IRConst_U8(6)));
    IRExpr *hash = combine(rewrite->out, Iop_Mul64, line, constant(0x9e3779b97f4a7c15));
    add_call(rewrite->out, "on_sampled_line", on_sampled_line,
             mkIRExprVec_3(line, constant(rewrite->address), constant(is_store)),
             compare(rewrite->out, Iop_CmpLT64U, hash, constant(1ULL << (64 - SAMPLE_BITS))));
}

static void add_load(Rewrite *rewrite, IRExpr *address, IRType type) {
    add_cache_use(rewrite, address, False);
    if (rewrite->is_unwatched || is_private(rewrite, address) || is_read_only(address))
        return;
    IRExpr *is_seen =
        compare(rewrite->out, Iop_CmpNE64, load(rewrite->out, &running.sees_loads), constant(0));
    CALL(rewrite, on_load, mkIRExprVec_2(address, describe(rewrite, type)), is_seen);
}

static void add_store(Rewrite *rewrite, IRExpr *address, IRType type) {
    add_cache_use(rewrite, address, True);
    if (rewrite->is_unwatched || is_private(rewrite, address))
        return;
    IRExpr *line = combine(rewrite->out, Iop_Shr64, address, IRExpr_Const(IRConst_U8(6)));
    IRExpr *place = combine(rewrite->out, Iop_Add64, load(rewrite->out, &running.store_filter),
                            combine(rewrite->out, Iop_And64, line, constant(FILTER_LINES - 1)));
    IRExpr *mark = compute(rewrite->out, Ity_I8, IRExpr_Load(Iend_LE, Ity_I8, place));
    CALL(rewrite, on_store, mkIRExprVec_2(address, describe(rewrite, type)),
         compare(rewrite->out, Iop_CmpNE8, mark, IRExpr_Const(IRConst_U8(0))));
}

static IRExpr *widen(Rewrite *rewrite, IRExpr *value) {
    IRType type = typeOfIRExpr(rewrite->out->tyenv, value);
    IROp widening = type == Ity_I8 ? Iop_8Uto64 : type == Ity_I16 ? Iop_16Uto64 : Iop_32Uto64;
    return type == Ity_I64 ? value : compute(rewrite->out, Ity_I64, IRExpr_Unop(widening, value));
}

static Bool is_fence(const Rewrite *rewrite) {
    enum { LOCK = 0xf0, STACK_POINTER = 0x24 };
    const UChar *end = (const UChar *)rewrite->next_address;
    return *(const UChar *)rewrite->address == LOCK && end[-1] == 0 &&
           (end[-2] == STACK_POINTER || end[-3] == STACK_POINTER);
}

/* Valgrind turns every atomic instruction into a compare-and-swap. */
static void add_atomic(Rewrite *rewrite, const IRCAS *swap) {
    if (is_private(rewrite, swap->addr) && is_fence(rewrite))
        return;
    count_instructions(rewrite);
    IRExpr *description = describe(rewrite, typeOfIRExpr(rewrite->out->tyenv, swap->dataLo));
    CALL(rewrite, on_atomic,
         mkIRExprVec_5(swap->addr, description, widen(rewrite, IRExpr_RdTmp(swap->oldLo)),
                       widen(rewrite, swap->expdLo), widen(rewrite, swap->dataLo)),
         NULL);
}

static void add_after(Rewrite *rewrite, const IRStmt *statement) {
    if (statement->tag == Ist_Store) {
        add_store(rewrite, statement->Ist.Store.addr,
                  typeOfIRExpr(rewrite->out->tyenv, statement->Ist.Store.data));
    } else if (statement->tag == Ist_CAS) {
        add_atomic(rewrite, statement->Ist.CAS.details);
    } else if (statement->tag == Ist_WrTmp) {
        const IRExpr *value = statement->Ist.WrTmp.data;
        rewrite->is_private[statement->Ist.WrTmp.tmp] = gives_private_address(rewrite, value);
        if (value->tag == Iex_Load)
            add_load(rewrite, value->Iex.Load.addr, value->Iex.Load.ty);
    }
}

/* Valgrind goes round a `rep` for each item, where a processor moves many at once. */
static Bool is_repeated(Addr address) {
    enum { REP = 0xf3, REX = 0x40, MOVS = 0xa4, STOS = 0xaa };
    const UChar *code = (const UChar *)address;
    UChar operation = code[0] == REP ? code[(code[1] & 0xf0) == REX ? 2 : 1] & 0xfe : 0;
    return operation == MOVS || operation == STOS;
}

static Bool has_swap(const IRSB *block, Int mark) {
    for (Int i = mark + 1; i < block->stmts_used && block->stmts[i]->tag != Ist_IMark; i++)
        if (block->stmts[i]->tag == Ist_CAS)
            return True;
    return False;
}

static const HChar *function_starting_at(Addr address) {
    const HChar *name;
    return VG_(get_fnname_if_entry)(VG_(current_DiEpoch)(), address, &name) ? name : NULL;
}

static void begin_block(Rewrite *rewrite, const IRSB *block, Bool is_library) {
    const HChar *function = function_starting_at(rewrite->address);
    if (is_library) {
        if (function && !library_passes_through(function))
            CALL(rewrite, on_library_entry, mkIRExprVec_1(read_register(rewrite, REGISTER(RSP))),
                 NULL);
        return;
    }
    if (function && allocator_named(function) >= 0)
        CALL(rewrite, on_allocator_entry, mkIRExprVec_1(constant((ULong)allocator_named(function))),
             NULL);
    CALL(rewrite, on_tick,
         mkIRExprVec_2(constant(rewrite->address), constant(pace_of(block, rewrite->address))),
         compare(rewrite->out, Iop_CmpLE64U, load(rewrite->out, &running.next_tick),
                 load(rewrite->out, &running.clock)));
}

static void begin_instruction(Rewrite *rewrite, const IRSB *block, Int mark, Bool is_library) {
    Bool is_first = rewrite->address == 0;
    rewrite->address = block->stmts[mark]->Ist.IMark.addr;
    rewrite->next_address = rewrite->address + block->stmts[mark]->Ist.IMark.len;
    if (is_first)
        begin_block(rewrite, block, is_library);
    Bool is_string = is_repeated(rewrite->address);
    rewrite->is_unwatched = is_string || has_swap(block, mark);
    rewrite->uncounted += !is_library && !is_string;
}

/* The tracer decides who runs next, so a yield never reaches the kernel. */
static void add_yield_check(Rewrite *rewrite, Int ip_offset) {
    IRExpr *number = read_register(rewrite, REGISTER(RAX));
    IRExpr *yields = compare(rewrite->out, Iop_CmpEQ64, number, constant(__NR_sched_yield));
    CALL(rewrite, on_yield, mkIRExprVec_0(), yields);
    add(rewrite, IRStmt_Put(REGISTER(RAX), compute(rewrite->out, Ity_I64,
                                                   IRExpr_ITE(yields, constant(0), number))));
    add(rewrite, IRStmt_Exit(yields, Ijk_Boring, IRConst_U64(rewrite->next_address), ip_offset));
}

static void end_block(Rewrite *rewrite, Int ip_offset) {
    count_instructions(rewrite);
    if (rewrite->out->jumpkind == Ijk_Ret) {
        IRExpr *stack = read_register(rewrite, REGISTER(RSP));
        CALL(rewrite, on_return, mkIRExprVec_1(stack),
             compare(rewrite->out, Iop_CmpLT64U, load(rewrite->out, &running.return_above), stack));
    } else if (rewrite->out->jumpkind == Ijk_Yield) {
        rewrite->out->jumpkind = Ijk_Boring;
        CALL(rewrite, on_pause, mkIRExprVec_0(), NULL);
    } else if (rewrite->out->jumpkind == Ijk_Sys_syscall) {
        add_yield_check(rewrite, ip_offset);
    }
}

IRSB *instrument_deeply(IRSB *block, const VexGuestExtents *extents, Int ip_offset) {
    Bool is_library = is_library_code(extents->base[0]);
    Rewrite rewrite = {deepCopyIRSBExceptStmts(block),
                       .is_private = VG_(calloc)("temporaries", (SizeT)block->tyenv->types_used + 1,
                                                 sizeof(Bool))};
    for (Int i = 0; i < block->stmts_used; i++) {
        IRStmt *statement = block->stmts[i];
        if (statement->tag == Ist_Exit)
            count_instructions(&rewrite);
        add(&rewrite, statement);
        if (statement->tag == Ist_IMark)
            begin_instruction(&rewrite, block, i, is_library);
        else if (rewrite.address && !is_library)
            add_after(&rewrite, statement);
    }
    end_block(&rewrite, ip_offset);
    VG_(free)(rewrite.is_private);
    return rewrite.out;
}
