#include "traces/formats/record.h"

#include <math.h>
#include <stddef.h>
#include <strings.h>

#include "base/limits.h"

#define DESCRIBE_STATEMENT(type, wire_number, ...) [type] = {__VA_ARGS__},
const Statement STATEMENTS[RECORD_END_OF_FILE + 1] = {
    [RECORD_END_OF_FILE] = {.subject = ABOUT_THE_FILE}, EACH_STATEMENT(DESCRIBE_STATEMENT)};

const char *const ROLE_NAMES[] = {"", "acquire", "acquire_shared", "release", "wait", NULL};
const char *const TRACE_HEADERS[] = {"smpsim-trace", "smpsim-instructions"};

uint32_t trace_latest_version(TraceKind kind) {
    uint32_t latest = 1;
    for (RecordType type = 0; type < RECORD_END_OF_FILE; type++)
        if (record_belongs_in(type, (TraceHeader){kind, UINT32_MAX}) &&
            STATEMENTS[type].since > latest)
            latest = STATEMENTS[type].since;
    return latest;
}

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
