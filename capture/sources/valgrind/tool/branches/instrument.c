/* Adds the counting and the reports to each block of the program's code. */
#include "capture/sources/valgrind/tool/branches/tracer.h"
#include "capture/sources/valgrind/tool/rewriting.h"

typedef struct {
    IRSB *out;
    IRExpr *is_in_lock_routine;
    Addr address, next_address; /* of the current instruction */
    ULong uncounted;            /* instructions */
} BranchRewrite;

#define CALL(rewrite, helper, arguments, condition)                                                \
    add_call((rewrite)->out, #helper, helper, arguments, condition)

/* Before a block does anything, its thread may have to give way, and start the block again later.
 */
static void add_turn_check(BranchRewrite *rewrite, Int ip_offset) {
    IRExpr *is_due = compare(rewrite->out, Iop_CmpLE64U, load(rewrite->out, &next_turn_check),
                             load(rewrite->out, &executed));
    IRTemp answer = newIRTemp(rewrite->out->tyenv, Ity_I64);
    CALL(rewrite, delay_must_yield, mkIRExprVec_0(), is_due)->tmp = answer;
    IRExpr *yields = compare(rewrite->out, Iop_CmpEQ64, IRExpr_RdTmp(answer), constant(True));
    addStmtToIRSB(rewrite->out,
                  IRStmt_Exit(yields, Ijk_Yield, IRConst_U64(rewrite->address), ip_offset));
}

static void begin_block(BranchRewrite *rewrite, Int ip_offset) {
    announce_module_of(rewrite->address);
    add_turn_check(rewrite, ip_offset);
    Long routine = routine_at(rewrite->address);
    if (routine != NO_ROUTINE)
        CALL(rewrite, on_routine_entry,
             mkIRExprVec_2(constant(rewrite->address), constant((ULong)routine)), NULL);
    rewrite->is_in_lock_routine = compare(
        rewrite->out, Iop_CmpNE64, load(rewrite->out, &traced.is_in_lock_routine), constant(0));
}

static Bool is_constant(const IRExpr *target, Addr address) {
    return target->tag == Iex_Const && target->Iex.Const.con->Ico.U64 == address;
}

/* Valgrind runs a `rep` instruction as a loop, but it is one instruction and no branch. */
static Bool repeats_instruction(const BranchRewrite *rewrite, const IRExpr *target) {
    enum { SHORT_JUMP = 0xeb };
    return is_constant(target, rewrite->address) && *(const UChar *)rewrite->address != SHORT_JUMP;
}

static void uncount_instruction(void) {
    traced.unreported--;
}

static void add_exit(BranchRewrite *rewrite, IRJumpKind kind, IRExpr *target, IRExpr *condition) {
    move_amount(rewrite->out, &rewrite->uncounted, &traced.unreported);
    IRExpr **ends = mkIRExprVec_2(constant(rewrite->address), target);
    if (kind == Ijk_Ret)
        CALL(rewrite, on_traced_return, ends, condition);
    else if (kind == Ijk_Boring && repeats_instruction(rewrite, target))
        CALL(rewrite, uncount_instruction, mkIRExprVec_0(), condition);
    else if (kind == Ijk_Call ||
             (kind == Ijk_Boring && !is_constant(target, rewrite->next_address)))
        CALL(rewrite, send_branch, ends, condition);
}

static void send_reference(ULong type, Addr address) {
    send((WireType)type, address, 0, 0);
}

static void add_reference(BranchRewrite *rewrite, WireType type, IRExpr *address) {
    CALL(rewrite, send_reference, mkIRExprVec_2(constant(type), address),
         rewrite->is_in_lock_routine);
}

static void add_before(BranchRewrite *rewrite, const IRStmt *statement) {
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

IRSB *instrument_branches(IRSB *block, const VexGuestExtents *extents, Int ip_offset) {
    (void)extents;
    if (!sender_is_open())
        return block;
    BranchRewrite rewrite = {.out = deepCopyIRSBExceptStmts(block)};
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
            begin_block(&rewrite, ip_offset);
    }
    if (rewrite.address)
        add_exit(&rewrite, block->jumpkind, block->next, NULL);
    return rewrite.out;
}
