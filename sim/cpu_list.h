/* The CPU counts that a sweep covers. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/limits.h"

typedef struct {
    bool has[MAX_CPUS + 1];
} CpuList;

/* Adds the counts in a text such as "1-8,16,32". The caller puts the place before an error. */
bool cpu_list_parse(CpuList *list, const char *text, Error *error);

/* 1 to 32; and if `at_least_to` is more, four counts in each doubling from there, and itself. */
void cpu_list_fill_usual(CpuList *list, uint32_t at_least_to);
