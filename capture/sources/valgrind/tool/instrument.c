/* Adds the counting and the reports to each block of the program's code. */
#include "capture/sources/valgrind/tool/tracer.h"

typedef struct {
    IRSB *out;
    IRExpr *is_in_lock_routine;
    Addr address, next_address; /* of the current instruction */
    Long uncounted;             /* instructions */
} Rewrite;

static IRExpr *word(ULong value) {
    return IRExpr_Const(IRConst_U64(value));
}

static IRExpr *compute(Rewrite *rewrite, IRType type, IRExpr *expression) {
    IRTemp result = newIRTemp(rewrite->out->tyenv, type);
    addStmtToIRSB(rewrite->out, IRStmt_WrTmp(result, expression));
    return IRExpr_RdTmp(result);
}

static IRExpr *load(Rewrite *rewrite, const ULong *variable) {
    return compute(rewrite, Ity_I64, IRExpr_Load(Iend_LE, Ity_I64, word((Addr)variable)));
}

static IRExpr *compare(Rewrite *rewrite, IROp relation, IRExpr *left, IRExpr *right) {
    return compute(rewrite, Ity_I1, IRExpr_Binop(relation, left, right));
}

static IRDirty *add_call(Rewrite *rewrite, const HChar *name, void *helper, IRExpr **arguments,
                         IRExpr *condition) {
    IRDirty *call = unsafeIRDirty_0_N(0, name, VG_(fnptr_to_fnentry)(helper), arguments);
    if (condition)
        call->guard = condition;
    addStmtToIRSB(rewrite->out, IRStmt_Dirty(call));
    return call;
}

#define CALL(rewrite, helper, arguments, condition)                                                \
    add_call(rewrite, #helper, helper, arguments, condition)

/* Before a block does anything, its thread may have to give way, and start the block again later.
 */
static void add_turn_check(Rewrite *rewrite, Int ip_offset) {
    IRExpr *is_due =
        compare(rewrite, Iop_CmpLE64U, load(rewrite, &next_turn_check), load(rewrite, &executed));
    IRTemp answer = newIRTemp(rewrite->out->tyenv, Ity_I64);
    CALL(rewrite, delay_must_yield, mkIRExprVec_0(), is_due)->tmp = answer;
    IRExpr *yields = compare(rewrite, Iop_CmpEQ64, IRExpr_RdTmp(answer), word(True));
    addStmtToIRSB(rewrite->out,
                  IRStmt_Exit(yields, Ijk_Yield, IRConst_U64(rewrite->address), ip_offset));
}

static void begin_block(Rewrite *rewrite, Int ip_offset) {
    announce_module_of(rewrite->address);
    add_turn_check(rewrite, ip_offset);
    Long routine = routine_at(rewrite->address);
    if (routine != NO_ROUTINE)
        CALL(rewrite, on_routine_entry, mkIRExprVec_2(word(rewrite->address), word((ULong)routine)),
             NULL);
    rewrite->is_in_lock_routine =
        compare(rewrite, Iop_CmpNE64, load(rewrite, &running.is_in_lock_routine), word(0));
}

static void count_instructions(Rewrite *rewrite) {
    if (rewrite->uncounted == 0)
        return;
    IRExpr *sum = compute(rewrite, Ity_I64,
                          IRExpr_Binop(Iop_Add64, load(rewrite, &running.unreported),
                                       word((ULong)rewrite->uncounted)));
    addStmtToIRSB(rewrite->out, IRStmt_Store(Iend_LE, word((Addr)&running.unreported), sum));
    rewrite->uncounted = 0;
}

static Bool is_constant(const IRExpr *target, Addr address) {
    return target->tag == Iex_Const && target->Iex.Const.con->Ico.U64 == address;
}

/* Valgrind runs a `rep` instruction as a loop, but it is one instruction and no branch. */
static Bool repeats_instruction(const Rewrite *rewrite, const IRExpr *target) {
    enum { SHORT_JUMP = 0xeb };
    return is_constant(target, rewrite->address) && *(const UChar *)rewrite->address != SHORT_JUMP;
}

static void uncount_instruction(void) {
    running.unreported--;
}

static void add_exit(Rewrite *rewrite, IRJumpKind kind, IRExpr *target, IRExpr *condition) {
    count_instructions(rewrite);
    IRExpr **ends = mkIRExprVec_2(word(rewrite->address), target);
    if (kind == Ijk_Ret)
        CALL(rewrite, on_return, ends, condition);
    else if (kind == Ijk_Boring && repeats_instruction(rewrite, target))
        CALL(rewrite, uncount_instruction, mkIRExprVec_0(), condition);
    else if (kind == Ijk_Call ||
             (kind == Ijk_Boring && !is_constant(target, rewrite->next_address)))
        CALL(rewrite, send_branch, ends, condition);
}

static void send_reference(ULong type, Addr address) {
    send((WireType)type, address, 0, 0);
}

static void add_reference(Rewrite *rewrite, WireType type, IRExpr *address) {
    CALL(rewrite, send_reference, mkIRExprVec_2(word(type), address), rewrite->is_in_lock_routine);
}

static void add_before(Rewrite *rewrite, const IRStmt *statement) {
    if (statement->tag == Ist_Exit)
        add_exit(rewrite, statement->Ist.Exit.jk, IRExpr_Const(statement->Ist.Exit.dst),
                 statement->Ist.Exit.guard);
    else if (statement->tag == Ist_Store)
        add_reference(rewrite, WIRE_STORE, statement->Ist.Store.addr);
    else if (statement->tag == Ist_CAS)
        add_reference(rewrite, WIRE_ATOMIC, statement->Ist.CAS.details->addr);
    else if (statement->tag == Ist_WrTmp && statement->Ist.WrTmp.data->tag == Iex_Load)
        add_reference(rewrite, WIRE_LOAD, statement->Ist.WrTmp.data->Iex.Load.addr);
}

IRSB *instrument(VgCallbackClosure *closure, IRSB *block, const VexGuestLayout *layout,
                 const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
                 IRType host_word) {
    (void)closure, (void)extents, (void)host, (void)guest_word, (void)host_word;
    if (!sender_is_open())
        return block;
    Rewrite rewrite = {.out = deepCopyIRSBExceptStmts(block)};
    for (Int i = 0; i < block->stmts_used; i++) {
        IRStmt *statement = block->stmts[i];
        if (rewrite.address)
            add_before(&rewrite, statement);
        addStmtToIRSB(rewrite.out, statement);
        if (statement->tag != Ist_IMark)
            continue;
        rewrite.address = statement->Ist.IMark.addr;
        rewrite.next_address = rewrite.address + statement->Ist.IMark.len;
        rewrite.uncounted++;
        if (!rewrite.is_in_lock_routine)
            begin_block(&rewrite, layout->offset_IP);
    }
    if (rewrite.address)
        add_exit(&rewrite, block->jumpkind, block->next, NULL);
    return rewrite.out;
}
