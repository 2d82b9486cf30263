#include "capture/sources/preload/blocking.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "capture/history/kernel_time.h"
#include "capture/launch/kernel_files.h"

/* What /proc/PID/syscall gives for a thread that is in no call. */
enum { IN_PAGE_FAULT = -1 };

/* glibc sleeps on its own locks, such as malloc's and stdio's, for the value 2, and gcc's OpenMP
 * for -1. */
static bool is_on_glibc_lock(const uint64_t *arguments) {
    return (uint32_t)arguments[1] == FUTEX_WAIT_PRIVATE &&
           ((int32_t)arguments[2] == 2 || (int32_t)arguments[2] == -1);
}

static bool awaits_disk(long call) {
    return call == SYS_fsync || call == SYS_fdatasync || call == SYS_msync || call == SYS_sync ||
           call == SYS_syncfs || call == SYS_sync_file_range || call == SYS_io_getevents;
}

typedef enum { WRITES_NO_FILE, WRITES_TO_CACHE, WRITES_TO_DISK } WriteSort;

static WriteSort sort_of_write(int32_t process, int file) {
    char text[256];
    struct stat status;
    snprintf(text, sizeof text, "/proc/%d/fd/%d", process, file);
    if (stat(text, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISBLK(status.st_mode)) ||
        !read_kernel_file(text, sizeof text, "/proc/%d/fdinfo/%d", process, file))
        return WRITES_NO_FILE;
    const char *flags = strstr(text, "flags:");
    bool is_direct = flags && (strtol(flags + strlen("flags:"), NULL, 8) & (O_DSYNC | O_DIRECT));
    return is_direct ? WRITES_TO_DISK : WRITES_TO_CACHE;
}

static void count_call(BlockingRound *round, Lane *lane, long call, const uint64_t *arguments) {
    WriteSort write =
        call_writes(call) ? sort_of_write(lane->process, (int)arguments[0]) : WRITES_NO_FILE;
    if (write == WRITES_TO_CACHE &&
        ARRAY_PUSH(round->writers, (uint32_t)(lane - round->shared->lanes)))
        return;
    bool is_on_lock = call == SYS_futex && is_on_glibc_lock(arguments);
    if (is_on_lock)
        shared_watch_lock(round->shared, (LockWord){arguments[0], lane->image, sizeof(int), true,
                                                    .was_waited_for = true});
    lane->lock_samples += is_on_lock || (call >= 0 && doubt_of_call(call) == DOUBT_MEMORY_MAP);
    lane->fault_samples += call == IN_PAGE_FAULT;
    lane->disk_samples += write == WRITES_TO_DISK || awaits_disk(call);
    lane->futex_samples += call == SYS_futex && !is_on_lock;
    lane->unlogged_wait_ns += call == SYS_futex && !is_on_lock ? round->period_ns : 0;
    lane->blocked_samples++; /* last, since the thread may read these at any moment */
}

/* The kernel gives "running", or else the number of the call and its arguments. */
void sample_blocking(BlockingRound *round, Lane *lane, int32_t id) {
    char text[256];
    if (lane->clock.is_paused || lane->is_in_known_call || lane->is_awaiting_lock)
        return;
    bool is_read =
        read_kernel_file(text, sizeof text, "/proc/%d/task/%d/syscall", lane->process, id);
    if (!is_read && (errno == EACCES || errno == EPERM))
        round->shared->has_hidden_sleeps = true;
    round->has_runner |= is_read && !strchr(text, ' ');
    if (!is_read || !strchr(text, ' ') || lane->clock.is_paused)
        return;
    char *next;
    long call = strtol(text, &next, 10);
    uint64_t arguments[3];
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        arguments[i] = strtoull(next, &next, 16);
    count_call(round, lane, call, arguments);
}

/* A write to the cache waits for the file's lock, whose holder needs the CPU. If no thread does,
 * the cache is full. */
void end_blocking_round(BlockingRound *round) {
    for (size_t i = 0; i < round->writers.count; i++) {
        Lane *lane = &round->shared->lanes[round->writers.items[i]];
        ++*(round->has_runner ? &lane->lock_samples : &lane->disk_samples);
        lane->blocked_samples++;
        round->shared->has_file_waits |= round->has_runner;
    }
    free(round->writers.items);
}
