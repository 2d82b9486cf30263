#include "sim/op.h"

#include "base/compiler.h"

#define DESCRIBE_OP(code, ...) [code] = {.effect = __VA_ARGS__},
const OpTraits OP_TRAITS[] = {EACH_OP(DESCRIBE_OP)};
const unsigned OP_CODE_COUNT = COUNT_OF(OP_TRAITS);
