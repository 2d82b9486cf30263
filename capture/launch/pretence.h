/* A folder of the files that a program would find on the machine that it is told of: one socket of
 * like cores, each with one thread. The preloaded library sends the program there.
 *
 *   cpu/, node/                 for those of /sys/devices/system
 *   cpuinfo                     for that of /proc
 *   cpu.max, cpu.cfs_quota_us   for those of any cgroup */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Sets `folder` to its path, or to "" if it cannot be made. */
void pretence_make(uint32_t cpus, char *folder, size_t size);

/* Does nothing for "". */
void pretence_remove(const char *folder);

/* Where in that folder the stand-in for a real path is; or NULL if it has none. */
const char *pretence_stand_in(const char *path);
