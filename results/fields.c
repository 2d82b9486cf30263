#include "results/fields.h"

#include <stddef.h>

#include "base/limits.h"

/* The rows are in the order of the CSV's columns. JSON has them so too, but with its groups last.
 */
#define FIELD(group, key, column, type, member)                                                    \
    group, key, column, RESULT_##type, .offset = offsetof(OWNER, member)
#define PLAIN(key, type, member) FIELD(NULL, key, key, type, member)
#define JSON_ONLY(key, type, member) FIELD(NULL, key, NULL, type, member)
#define PER_TRANSACTION(what, type, member)                                                        \
    FIELD(NULL, NULL, what "_per_transaction", type, member), .is_per_transaction = true
#define SUMMED .merging = MERGE_SUM
#define SUMMED_STEPS SUMMED, .is_in_steps = true
#define TABLE(name, ...)                                                                           \
    static const ResultField name##_ROWS[] = {__VA_ARGS__};                                        \
    const ResultFields name##_FIELDS = {name##_ROWS, COUNT_OF(name##_ROWS)}

/* clang-format off */
#define OWNER Results
TABLE(RESULTS,
    {JSON_ONLY("seed", COUNT, seed), .most = 0x1p53},
    {JSON_ONLY("machine", TEXT, machine)},
    {JSON_ONLY("machine_changed", FLAG, is_machine_changed)},
    {JSON_ONLY("partial", FLAG, is_partial)},
    {JSON_ONLY("confidence", TEXT, confidence)},
    {JSON_ONLY("transaction", TEXT, transaction)});

TABLE(COMMAND,
    {FIELD("command", "status", NULL, COUNT, command.status), .most = UINT8_MAX},
    {FIELD("command", "signal", NULL, SIZE, command.signal), .most = UINT8_MAX});

TABLE(RANGE,
    {FIELD("speedup_range", "least", NULL, AMOUNT, range.least)},
    {FIELD("speedup_range", "most", NULL, AMOUNT, range.most)},
    {FIELD("speedup_range", "cause", NULL, TEXT, range.cause)});

TABLE(CHECK,
    {FIELD("check", "cpus", NULL, SIZE, check.cpus), .most = MAX_CPUS},
    {FIELD("check", "measured", NULL, AMOUNT, check.measured)},
    {FIELD("check", "predicted", NULL, AMOUNT, check.predicted)});
#undef OWNER

#define OWNER Run
TABLE(RUN,
    {PLAIN("variant", NAME, variant)},
    {PLAIN("cpus", SIZE, cpus), .most = MAX_THREADS},
    {PLAIN("threads", SIZE, threads), .most = UINT32_MAX},
    {JSON_ONLY("replications", SIZE, replications), .most = MAX_REPLICATIONS},
    {PLAIN("step_ns", AMOUNT, step_ns)},
    {PLAIN("elapsed", AMOUNT, elapsed), SUMMED_STEPS},
    {PLAIN("transactions", COUNT, transactions), SUMMED},
    {PLAIN("throughput", AMOUNT, throughput)},
    {PLAIN("throughput_ci95", AMOUNT, throughput_ci95)},
    {PLAIN("speedup", AMOUNT, speedup)},
    {PLAIN("context_switches", COUNT, context_switches), SUMMED},
    {PLAIN("ipis", COUNT, ipis), SUMMED},
    {FIELD("cpu_time", "work", "work", AMOUNT, cpu_time[ACTIVITY_WORK]), SUMMED_STEPS},
    {FIELD("cpu_time", "spin", "spin", AMOUNT, cpu_time[ACTIVITY_SPIN]), SUMMED_STEPS},
    {FIELD("cpu_time", "overhead", "overhead", AMOUNT, cpu_time[ACTIVITY_OVERHEAD]), SUMMED_STEPS},
    {FIELD("cpu_time", "idle", "idle", AMOUNT, cpu_time[ACTIVITY_IDLE]), SUMMED_STEPS},
    {JSON_ONLY("memory_traffic", AMOUNT, memory_traffic), MERGE_MEAN},
    {JSON_ONLY("memory_written", AMOUNT, memory_written), MERGE_MEAN},
    {JSON_ONLY("memory_bandwidth", AMOUNT, memory_bandwidth), MERGE_MEAN});

TABLE(LIMIT,
    {FIELD("limit", "cause", "limit", TEXT, limit.cause)},
    {FIELD("limit", "name", "limit_name", TEXT, limit.name)},
    {FIELD("limit", "where", NULL, TEXT, limit.where)});

TABLE(PATH,
    {FIELD("critical_path", "serial_work", NULL, AMOUNT, limit.serial_work)},
    {FIELD("critical_path", "locks", NULL, AMOUNT, limit.locks)},
    {FIELD("critical_path", "blocking", NULL, AMOUNT, limit.blocking)},
    {FIELD("critical_path", "memory", NULL, AMOUNT, limit.memory)});

TABLE(BASELINE,
    {JSON_ONLY("source", TEXT, source)},
    {PLAIN("baseline", TEXT, baseline)},
    {PLAIN("throughput_ratio", AMOUNT, throughput_ratio)});
#undef OWNER

#define OWNER LockResult
TABLE(LOCK,
    {FIELD(NULL, "name", "lock", NAME, name)},
    {PLAIN("kind", TEXT, kind)},
    {PLAIN("acquisitions", COUNT, counters.acquisitions), SUMMED},
    {PLAIN("contentions", AMOUNT, counters.contentions), SUMMED},
    {FIELD("hold", "total", "hold_total", AMOUNT, counters.hold_total), SUMMED_STEPS},
    {FIELD("wait", "total", "wait_total", AMOUNT, counters.wait_total), SUMMED_STEPS},
    {PER_TRANSACTION("acquisitions", COUNT, counters.acquisitions)},
    {PER_TRANSACTION("contentions", AMOUNT, counters.contentions)},
    {PER_TRANSACTION("hold", AMOUNT, counters.hold_total)},
    {PER_TRANSACTION("wait", AMOUNT, counters.wait_total)},
    {PLAIN("suspensions", COUNT, suspensions), SUMMED},
    {FIELD("hold", "histogram", "hold", HISTOGRAM, holds), SUMMED_STEPS,
        .counted_by = "acquisitions"},
    {FIELD("wait", "histogram", "wait", HISTOGRAM, waits), SUMMED_STEPS,
        .counted_by = "contentions"},
    {FIELD("fairness", "threads", NULL, AMOUNT, spread.threads), MERGE_MEAN},
    {FIELD("fairness", "fewest", "fewest_by_thread", AMOUNT, spread.fewest), MERGE_MEAN},
    {FIELD("fairness", "most", "most_by_thread", AMOUNT, spread.most), MERGE_MEAN},
    {FIELD("fairness", "jain_index", "jain_index", AMOUNT, spread.jain_index), MERGE_MEAN},
    {FIELD("fairness", "cpu_changes", "cpu_changes", COUNT, cpu_changes), SUMMED},
    {FIELD("fairness", "contended_cpu_changes", NULL, COUNT, contended_cpu_changes), SUMMED},
    {FIELD("fairness", "socket_changes", "socket_changes", COUNT, socket_changes), SUMMED},
    {JSON_ONLY("sharing", TEXT, sharing)});

TABLE(RATIO,
    {FIELD("ratios", "acquisitions", "acquisitions_ratio", AMOUNT, ratios.acquisitions)},
    {FIELD("ratios", "contentions", "contentions_ratio", AMOUNT, ratios.contentions)},
    {FIELD("ratios", "hold_total", "hold_ratio", AMOUNT, ratios.hold)},
    {FIELD("ratios", "wait_total", "wait_ratio", AMOUNT, ratios.wait)});
#undef OWNER

#define OWNER NamedCounters
TABLE(COUNTER,
    {JSON_ONLY("name", NAME, name)},
    {PLAIN("acquisitions", COUNT, counters.acquisitions), SUMMED},
    {PLAIN("contentions", AMOUNT, counters.contentions), SUMMED},
    {PLAIN("hold_total", AMOUNT, counters.hold_total), SUMMED_STEPS},
    {PLAIN("wait_total", AMOUNT, counters.wait_total), SUMMED_STEPS},
    {PER_TRANSACTION("acquisitions", COUNT, counters.acquisitions)},
    {PER_TRANSACTION("contentions", AMOUNT, counters.contentions)},
    {PER_TRANSACTION("hold", AMOUNT, counters.hold_total)},
    {PER_TRANSACTION("wait", AMOUNT, counters.wait_total)});
#undef OWNER

#define OWNER Interval
TABLE(INTERVAL,
    {PLAIN("start", AMOUNT, start), .is_in_steps = true},
    {PLAIN("elapsed", AMOUNT, elapsed), SUMMED_STEPS},
    {PLAIN("transactions", COUNT, transactions), SUMMED});
#undef OWNER

#define OWNER Advice
TABLE(ADVICE,
    {PLAIN("lock", NAME, lock)},
    {PLAIN("change", NAME, change)},
    {PLAIN("gain", AMOUNT, gain)},
    {PLAIN("gain_ci95", AMOUNT, gain_ci95)},
    {PLAIN("upper_bound", FLAG, is_upper_bound)},
    {PLAIN("set", TEXT, set)},
    {PLAIN("assumes", TEXT, assumes)},
    {JSON_ONLY("sort", TEXT, sort)},
    {JSON_ONLY("action", TEXT, action)},
    {JSON_ONLY("place", TEXT, place)});
#undef OWNER

#define OWNER SerialRoutine
TABLE(SERIAL,
    {JSON_ONLY("name", NAME, name)},
    {JSON_ONLY("seconds", AMOUNT, seconds)},
    {JSON_ONLY("gain", AMOUNT, gain)},
    {JSON_ONLY("callers", TEXT, callers)},
    {JSON_ONLY("start", AMOUNT, start)},
    {JSON_ONLY("end", AMOUNT, end)},
    {JSON_ONLY("uneven", FLAG, is_uneven)},
    {JSON_ONLY("set", TEXT, set)});
#undef OWNER

#define OWNER Slice
TABLE(SLICE,
    {JSON_ONLY("start", AMOUNT, start)},
    {JSON_ONLY("busy_cpus", AMOUNT, busy_cpus)});
#undef OWNER

#define OWNER Finding
TABLE(FINDING,
    {PLAIN("lock", NAME, lock)},
    {PLAIN("cause", TEXT, cause)},
    {JSON_ONLY("variant", TEXT, variant)},
    {PLAIN("model", NAME, model)},
    {PLAIN("simulated", AMOUNT, simulated)},
    {PLAIN("theory", AMOUNT, theory)},
    {PLAIN("share", NUMBER, explains)});
#undef OWNER
/* clang-format on */

double field_as_number(const ResultField *field, const void *owner) {
    const void *value = field_in(field, owner);
    if (field->type == RESULT_COUNT)
        return count_as_number(*(const uint64_t *)value);
    if (field->type == RESULT_SIZE)
        return size_as_number(*(const uint32_t *)value);
    assert(field->type == RESULT_AMOUNT || field->type == RESULT_NUMBER);
    return *(const double *)value;
}

static void make_unknown(const ResultField *field, void *value) {
    switch (field->type) {
    case RESULT_COUNT:
        *(uint64_t *)value = UNKNOWN_COUNT;
        break;
    case RESULT_SIZE:
        *(uint32_t *)value = 0;
        break;
    case RESULT_AMOUNT:
    case RESULT_NUMBER:
        *(double *)value = NAN;
        break;
    case RESULT_TEXT:
        *(const char **)value = NULL;
        break;
    case RESULT_NAME:
    case RESULT_FLAG:
    case RESULT_HISTOGRAM:
        break;
    }
}

void fields_make_unknown(ResultFields fields, void *owner) {
    FOR_EACH_FIELD (field, fields)
        make_unknown(field, field_in(field, owner));
}

void fields_clear_sums(ResultFields fields, void *owner) {
    FOR_EACH_FIELD (field, fields) {
        if (field->merging == MERGE_SUM && field->type == RESULT_COUNT)
            *(uint64_t *)field_in(field, owner) = 0;
        if (field->merging == MERGE_SUM && field->type == RESULT_AMOUNT)
            *(double *)field_in(field, owner) = 0;
    }
}

static void multiply(const ResultField *field, void *value, uint32_t factor) {
    if (field->type == RESULT_HISTOGRAM) {
        const Histogram *histogram = value;
        for (uint32_t i = 0; i < histogram->length; i++)
            histogram->counts[i] *= factor;
    } else if (field->type == RESULT_AMOUNT) {
        *(double *)value *= factor;
    } else if (*(uint64_t *)value != UNKNOWN_COUNT) {
        *(uint64_t *)value *= factor;
    }
}

void fields_multiply_sums(ResultFields fields, void *owner, uint32_t factor) {
    FOR_EACH_FIELD (field, fields)
        if (field->merging == MERGE_SUM)
            multiply(field, field_in(field, owner), factor);
}

static bool merge(const ResultField *field, void *into, const void *from, double weight) {
    if (field->type == RESULT_HISTOGRAM)
        return histogram_merge(into, from);
    if (field->type == RESULT_COUNT) {
        assert(field->merging == MERGE_SUM);
        *(uint64_t *)into += *(const uint64_t *)from;
        return true;
    }
    assert(field->type == RESULT_AMOUNT);
    double *merged = into;
    double value = *(const double *)from;
    *merged += field->merging == MERGE_SUM ? value : (value - *merged) * weight;
    return true;
}

bool fields_merge(ResultFields fields, void *into, const void *from, double weight) {
    FOR_EACH_FIELD (field, fields)
        if (field->merging != MERGE_NOT &&
            !merge(field, field_in(field, into), field_in(field, from), weight))
            return false;
    return true;
}

bool fields_rescale_steps(ResultFields fields, void *owner, double factor) {
    FOR_EACH_FIELD (field, fields) {
        if (field->is_in_steps && field->type != RESULT_HISTOGRAM)
            *(double *)field_in(field, owner) *= factor;
        else if (field->is_in_steps && !histogram_rescale(field_in(field, owner), factor))
            return false;
    }
    return true;
}
