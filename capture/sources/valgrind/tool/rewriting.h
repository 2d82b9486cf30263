/* Appends code to a block, in valgrind's own language. */
#pragma once

#include "capture/sources/valgrind/tool/tool.h"

static inline IRExpr *constant(ULong value) {
    return IRExpr_Const(IRConst_U64(value));
}

static inline IRExpr *compute(IRSB *out, IRType type, IRExpr *expression) {
    IRTemp result = newIRTemp(out->tyenv, type);
    addStmtToIRSB(out, IRStmt_WrTmp(result, expression));
    return IRExpr_RdTmp(result);
}

static inline IRExpr *combine(IRSB *out, IROp operation, IRExpr *left, IRExpr *right) {
    return compute(out, Ity_I64, IRExpr_Binop(operation, left, right));
}

static inline IRExpr *compare(IRSB *out, IROp relation, IRExpr *left, IRExpr *right) {
    return compute(out, Ity_I1, IRExpr_Binop(relation, left, right));
}

static inline IRExpr *load(IRSB *out, const void *variable) {
    return compute(out, Ity_I64, IRExpr_Load(Iend_LE, Ity_I64, constant((Addr)variable)));
}

/* Moves an amount that is known now into a variable of the running program's. */
static inline void move_amount(IRSB *out, ULong *amount, ULong *variable) {
    if (*amount > 0)
        addStmtToIRSB(
            out, IRStmt_Store(Iend_LE, constant((Addr)variable),
                              combine(out, Iop_Add64, load(out, variable), constant(*amount))));
    *amount = 0;
}

/* The condition may be NULL. */
static inline IRDirty *add_call(IRSB *out, const HChar *name, void *helper, IRExpr **arguments,
                                IRExpr *condition) {
    IRDirty *call = unsafeIRDirty_0_N(0, name, VG_(fnptr_to_fnentry)(helper), arguments);
    call->guard = condition ? condition : call->guard;
    addStmtToIRSB(out, IRStmt_Dirty(call));
    return call;
}
