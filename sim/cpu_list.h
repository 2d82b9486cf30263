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
