/* The tables that look inside one run. */
#pragma once

#include "report/report.h"

void table_put_locks(FILE *out, const Run *run, size_t most);
void table_put_details(FILE *out, const Run *run, Show show);
