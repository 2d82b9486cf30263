/* What the libFuzzer targets share. There is one for each parser, and `make fuzz` runs them. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "report/report.h"
#include "results/formats/load.h"
#include "script/script.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a file with these bytes. It lasts until the next call. */
const char *fuzz_file(const void *data, size_t size);

/* Loads and analyzes a trace. If it is valid, so must its copies be, in each form. */
void fuzz_trace(const char *path);

/* Reads results. If they are valid, they must come out in every format, and their JSON read back.
 */
void fuzz_results(const char *path);
