/* The one table of the results' fields. JSON, CSV, the merging of replications, changes of step and
 * "unknown" all follow from a field's row. docs/architecture.md has the recipe for a new one. */
#pragma once

#include "results/results.h"

typedef enum {
    RESULT_COUNT,     /* uint64_t; UNKNOWN_COUNT if unknown */
    RESULT_SIZE,      /* uint32_t; 0 if unknown */
    RESULT_AMOUNT,    /* a double that is not negative; NAN if unknown */
    RESULT_NUMBER,    /* a double of either sign */
    RESULT_NAME,      /* a text that is always there */
    RESULT_TEXT,      /* NULL if unknown */
    RESULT_FLAG,      /* bool */
    RESULT_HISTOGRAM, /* it fills its JSON group with percentiles, and has three CSV columns */
} ResultType;

/* How the values of a run's replications become one. */
typedef enum { MERGE_NOT, MERGE_SUM, MERGE_MEAN } Merging;

typedef struct {
    const char *group,
        *key; /* in JSON: the object that it lies in, or NULL; and NULL if it is left out */
    const char *column; /* in CSV; NULL if it is left out */
    ResultType type;
    size_t offset;
    Merging merging;
    bool is_in_steps;
    bool is_per_transaction; /* it is shown divided by the transactions */
    double most;             /* that a stored count or size may be; 0 for the usual limit */
    const char *counted_by;  /* a histogram's: the key that counts its events */
} ResultField;

typedef struct {
    const ResultField *items;
    size_t count;
} ResultFields;

/* Each describes the struct that it is named for. COUNTER_FIELDS is for NamedCounters. Only a
 * comparison has a Run's BASELINE_FIELDS and a LockResult's RATIO_FIELDS. A Run has LIMIT_FIELDS if
 * it was simulated, and PATH_FIELDS if that found a limit. Results may have COMMAND_FIELDS,
 * RANGE_FIELDS and CHECK_FIELDS. */
extern const ResultFields RESULTS_FIELDS, RUN_FIELDS, LOCK_FIELDS, COUNTER_FIELDS, INTERVAL_FIELDS,
    ADVICE_FIELDS, SERIAL_FIELDS, SLICE_FIELDS, FINDING_FIELDS, BASELINE_FIELDS, RATIO_FIELDS,
    LIMIT_FIELDS, PATH_FIELDS, COMMAND_FIELDS, RANGE_FIELDS, CHECK_FIELDS;

#define FOR_EACH_FIELD(field, fields)                                                              \
    for (const ResultField *(field) = (fields).items; (field) < (fields).items + (fields).count;   \
         (field)++)

static inline void *field_in(const ResultField *field, const void *owner) {
    return (char *)owner + field->offset;
}

/* A count, size, amount or number; NAN if it is unknown. */
double field_as_number(const ResultField *field, const void *owner);

/* Leaves names, flags and histograms alone. */
void fields_make_unknown(ResultFields fields, void *owner);

/* Leaves histograms alone. */
void fields_clear_sums(ResultFields fields, void *owner);

void fields_multiply_sums(ResultFields fields, void *owner, uint32_t factor);
/* These return false if memory runs out. `weight` is the new replications' share of them all. */
bool fields_merge(ResultFields fields, void *into, const void *from, double weight);
bool fields_rescale_steps(ResultFields fields, void *owner, double factor);
