#include "traces/record.h"

#include <math.h>
#include <stddef.h>
#include <strings.h>

#include "base/limits.h"

const RecordSyntax RECORD_SYNTAX[RECORD_END_OF_FILE] = {
    [RECORD_WORK] = {"work", "t", " DURATION"},
    [RECORD_ACQUIRE] = {"acquire", "no", " LOCK [ROUTINE]"},
    [RECORD_RELEASE] = {"release", "no", " LOCK [ROUTINE]"},
    [RECORD_COMMIT] = {"commit", "", ""},
    [RECORD_ACQUIRE_SHARED] = {"acquire_shared", "no", " LOCK [ROUTINE]"},
    [RECORD_IOWAIT] = {"iowait", "t", " DURATION"},
    [RECORD_SLEEP] = {"sleep", "t", " DURATION"},
    [RECORD_POST] = {"post", "n", " EVENT"},
    [RECORD_WAIT] = {"wait", "n", " EVENT"},
    [RECORD_BARRIER] = {"barrier", "nc", " NAME COUNT"},
    [RECORD_THREAD] = {"thread", "n", " NAME"},
    [RECORD_CPU] = {"cpu", "c", " NUMBER"},
    [RECORD_LOCK] = {"lock", "nd", " LOCK KIND"},
    [RECORD_UNIT] = {"unit", "n", " steps|ns"},
    [RECORD_ACQUIRE_NOWAIT] = {"acquire_nowait", "no", " LOCK [ROUTINE]"},
    [RECORD_SPAWN] = {"spawn", "n", " THREAD"},
    [RECORD_BEGIN] = {"begin", "n", " THREAD"},
    [RECORD_END] = {"end", "n", " THREAD"},
    [RECORD_JOIN] = {"join", "n", " THREAD"},
    [RECORD_GROUP] = {"group", "nd", " LOCK ROW"},
    [RECORD_MACHINE] = {"machine", "nt", " KEY NANOSECONDS"},
    [RECORD_WARNING] = {"warning", "n", " TEXT"},
    [RECORD_LINES] = {"lines", "nc", " LOCK COUNT"},
    [RECORD_BRANCH] = {"branch", "abi", " FROM TO INSTRUCTIONS"},
    [RECORD_LOAD] = {"load", "a", " ADDRESS"},
    [RECORD_STORE] = {"store", "a", " ADDRESS"},
    [RECORD_ATOMIC] = {"atomic", "a", " ADDRESS"},
    [RECORD_ARGUMENT] = {"argument", "a", " ADDRESS"},
    [RECORD_FAILED] = {"failed", "", ""},
    [RECORD_SYMBOL] = {"symbol", "ain", " START SIZE NAME"},
    [RECORD_ROUTINE] = {"routine", "dn", " acquire|acquire_shared|release|wait NAME"},
};

const char *const ROLE_NAMES[] = {"", "acquire", "acquire_shared", "release", "wait", NULL};
const char *const TRACE_HEADERS[] = {"smpsim-trace", "smpsim-instructions"};

bool record_check_amount(double amount, Operand operand, Error *error) {
    if (!(amount >= 0) || isinf(amount))
        return FAIL(error, ERROR_INPUT, "%.15g is negative, or not finite", amount);
    if (operand == OPERAND_COUNT && (amount != floor(amount) || amount > MAX_THREADS))
        return FAIL(error, ERROR_INPUT, "%.15g is not a whole number up to %d", amount,
                    MAX_THREADS);
    return true;
}

bool record_parse_unit(const char *unit, bool *is_in_ns, Error *error) {
    *is_in_ns = strcasecmp(unit, "ns") == 0;
    return *is_in_ns || strcasecmp(unit, "steps") == 0 ||
           FAIL(error, ERROR_INPUT, "\"%s\" is not a unit; choose from steps, ns", unit);
}

bool record_refuse_outside_thread(Error *error) {
    return FAIL(error, ERROR_INPUT,
                "no thread has started; put \"thread NAME\" or \"cpu NUMBER\" before this line");
}
