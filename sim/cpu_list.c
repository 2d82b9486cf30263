#include "sim/cpu_list.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool read_count(const char **cursor, unsigned long *count) {
    const char *start = *cursor + strspn(*cursor, " \t");
    if (!isdigit((unsigned char)*start))
        return false;
    char *end;
    *count = strtoul(start, &end, 10);
    *cursor = end + strspn(end, " \t");
    return true;
}

static bool read_range(const char **cursor, unsigned long *low, unsigned long *high) {
    if (!read_count(cursor, low))
        return false;
    *high = *low;
    if (**cursor != '-')
        return true;
    ++*cursor;
    return read_count(cursor, high);
}

bool cpu_list_parse(CpuList *list, const char *text, Error *error) {
    for (const char *cursor = text;; cursor++) {
        unsigned long low;
        unsigned long high;
        if (!read_range(&cursor, &low, &high) || (*cursor && *cursor != ','))
            return FAIL(error, ERROR_INPUT, "\"%s\" is not a list of CPU counts such as 1-8,16,32",
                        text);
        if (low > high)
            return FAIL(error, ERROR_INPUT, "the range %lu-%lu runs backwards", low, high);
        if (low < 1 || high > MAX_CPUS)
            return FAIL(error, ERROR_INPUT, "\"%s\": a CPU count must be from 1 to %d", text,
                        MAX_CPUS);
        for (unsigned long count = low; count <= high; count++)
            list->has[count] = true;
        if (!*cursor)
            return true;
    }
}

void cpu_list_fill_usual(CpuList *list, uint32_t at_least_to) {
    enum { USUAL_MOST = 32, COUNTS_IN_A_DOUBLING = 4 };
    for (uint32_t count = 1; count <= USUAL_MOST; count++)
        list->has[count] = true;
    for (uint32_t power = USUAL_MOST; power < at_least_to; power *= 2)
        for (uint32_t count = power; count < 2 * power && count < at_least_to;
             count += power / COUNTS_IN_A_DOUBLING)
            list->has[count] = true;
    list->has[at_least_to] |= at_least_to > USUAL_MOST;
}
