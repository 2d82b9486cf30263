/* Estimates how many cycles a tight loop takes natively. A processor overlaps its rounds, as far as
 * it is wide and as far as one round's results are not needed by the next. */
#include "capture/sources/valgrind/tool/deep/deep.h"

#include <pub_tool_mallocfree.h>

/* In cycles, as on most cores of the last ten years. */
enum { LOAD = 4, FORWARDING = 3, MULTIPLICATION = 3, DIVISION = 16, FLOATING_POINT = 4 };

enum { INSTRUCTIONS_AT_ONCE = 3, ROUNDS = 4, REMEMBERED_STORES = 16 };

typedef struct {
    UInt ready;       /* the cycle at which it is known */
    UInt instruction; /* the last that took time over it */
    ULong place;      /* the same for equal addresses */
} Value;

typedef struct {
    Value *temporaries;
    Value registers[sizeof(VexGuestAMD64State) / 8];
    Value stores[REMEMBERED_STORES]; /* each with the place that it went to */
    UInt store_count, instruction, latest;
    ULong unknowns;
} Dataflow;

static ULong new_place(Dataflow *flow) {
    return scramble(++flow->unknowns);
}

static Value value_of(const Dataflow *flow, const IRExpr *atom) {
    if (atom->tag == Iex_RdTmp)
        return flow->temporaries[atom->Iex.RdTmp.tmp];
    Bool is_word = atom->tag == Iex_Const && atom->Iex.Const.con->tag == Ico_U64;
    return (Value){.place = is_word ? atom->Iex.Const.con->Ico.U64 : 0};
}

static Bool is_between(IROp operation, IROp first, IROp last) {
    return operation >= first && operation <= last;
}

static UInt latency_of(IROp operation) {
    if (is_between(operation, Iop_Mul8, Iop_Mul64) ||
        is_between(operation, Iop_MullS8, Iop_MullU64))
        return MULTIPLICATION;
    if (is_between(operation, Iop_DivU32, Iop_DivModS64to64) || operation == Iop_Div64F0x2 ||
        operation == Iop_Div32F0x4 || operation == Iop_Sqrt64F0x2)
        return DIVISION;
    Bool is_floating = is_between(operation, Iop_AddF64, Iop_DivF64r32) ||
                       is_between(operation, Iop_Add32Fx4, Iop_Sqrt64F0x2) ||
                       is_between(operation, Iop_Add64Fx4, Iop_Min64Fx4) ||
                       operation == Iop_MAddF64 || operation == Iop_MAddF32;
    return is_floating ? FLOATING_POINT : 1;
}

/* Valgrind splits an instruction into several operations, and it takes its one cycle only once. */
static Value combine(Dataflow *flow, UInt latency, IRExpr *const *operands) {
    Value result = {.instruction = flow->instruction, .place = new_place(flow)};
    for (; *operands; operands++) {
        Value operand = value_of(flow, *operands);
        Bool has_paid = latency == 1 && operand.instruction == flow->instruction;
        result.ready = (UInt)larger(result.ready, operand.ready + (has_paid ? 0 : latency));
    }
    return result;
}

#define COMBINE(flow, latency, ...) combine(flow, latency, (IRExpr *const[]){__VA_ARGS__, NULL})

static Value load_from(Dataflow *flow, IRExpr *address) {
    Value result = COMBINE(flow, LOAD, address);
    for (UInt i = 0; i < REMEMBERED_STORES; i++)
        if (flow->stores[i].place == value_of(flow, address).place)
            result.ready = (UInt)larger(result.ready, flow->stores[i].ready + FORWARDING);
    return result;
}

static Value evaluate_pair(Dataflow *flow, IROp operation, IRExpr *left, IRExpr *right) {
    Value result = COMBINE(flow, latency_of(operation), left, right);
    if (operation == Iop_Add64)
        result.place = value_of(flow, left).place + value_of(flow, right).place;
    return result;
}

/* An operation on one value mostly just changes its width. */
static Value evaluate(Dataflow *flow, const IRExpr *expression) {
    switch (expression->tag) {
    case Iex_Get:
        return flow->registers[expression->Iex.Get.offset / 8];
    case Iex_Load:
        return load_from(flow, expression->Iex.Load.addr);
    case Iex_Unop:
        return value_of(flow, expression->Iex.Unop.arg);
    case Iex_Binop:
        return evaluate_pair(flow, expression->Iex.Binop.op, expression->Iex.Binop.arg1,
                             expression->Iex.Binop.arg2);
    case Iex_Triop: {
        const IRTriop *triple = expression->Iex.Triop.details;
        return COMBINE(flow, latency_of(triple->op), triple->arg2, triple->arg3);
    }
    case Iex_Qop: {
        const IRQop *four = expression->Iex.Qop.details;
        return COMBINE(flow, latency_of(four->op), four->arg2, four->arg3, four->arg4);
    }
    case Iex_ITE:
        return COMBINE(flow, 1, expression->Iex.ITE.cond, expression->Iex.ITE.iftrue,
                       expression->Iex.ITE.iffalse);
    case Iex_CCall:
        return combine(flow, 1, expression->Iex.CCall.args);
    default:
        return value_of(flow, expression);
    }
}

static void execute(Dataflow *flow, const IRStmt *statement) {
    if (statement->tag == Ist_IMark) {
        flow->instruction++;
    } else if (statement->tag == Ist_WrTmp) {
        Value value = evaluate(flow, statement->Ist.WrTmp.data);
        flow->temporaries[statement->Ist.WrTmp.tmp] = value;
        flow->latest = (UInt)larger(flow->latest, value.ready);
    } else if (statement->tag == Ist_Put) {
        flow->registers[statement->Ist.Put.offset / 8] = value_of(flow, statement->Ist.Put.data);
    } else if (statement->tag == Ist_Store) {
        flow->stores[flow->store_count++ % REMEMBERED_STORES] =
            (Value){value_of(flow, statement->Ist.Store.data).ready,
                    .place = value_of(flow, statement->Ist.Store.addr).place};
    }
}

static Bool jumps_to(const IRSB *block, Addr start) {
    for (Int i = 0; i < block->stmts_used; i++)
        if (block->stmts[i]->tag == Ist_Exit && block->stmts[i]->Ist.Exit.jk == Ijk_Boring &&
            block->stmts[i]->Ist.Exit.dst->Ico.U64 == start)
            return True;
    return block->next->tag == Iex_Const && block->next->Iex.Const.con->Ico.U64 == start;
}

static void run_rounds(Dataflow *flow, const IRSB *block) {
    for (UInt round = 0; round < ROUNDS; round++)
        for (Int i = 0; i < block->stmts_used; i++)
            execute(flow, block->stmts[i]);
}

/* The first rounds only fill the pipeline. */
UInt pace_of(const IRSB *block, Addr start) {
    if (!jumps_to(block, start))
        return 0;
    Dataflow flow = {.temporaries =
                         VG_(calloc)("flow", (SizeT)block->tyenv->types_used + 1, sizeof(Value))};
    for (SizeT i = 0; i < sizeof flow.registers / sizeof(Value); i++)
        flow.registers[i].place = new_place(&flow);
    run_rounds(&flow, block);
    UInt began = flow.latest;
    UInt instructions = flow.instruction;
    run_rounds(&flow, block);
    VG_(free)(flow.temporaries);
    return (UInt)larger(PACE_STEPS * (flow.latest - began) / instructions,
                        PACE_STEPS / INSTRUCTIONS_AT_ONCE);
}
