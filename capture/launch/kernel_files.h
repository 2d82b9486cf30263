/* The short texts of /proc and /sys. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/compiler.h"

/* Reads as much as fits. If there is nothing to read, it leaves "" and returns false. */
bool read_kernel_file(char *text, size_t size, const char *path_format, ...) PRINTF_LIKE(3);

/* A numeric field of /proc/PID/stat, numbered as in proc(5), from 4 on; 0 if the process has gone.
 */
double process_stat_field(int process, int number);
