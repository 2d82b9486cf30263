/* Calls with which a program changes what the library's own system calls would do. */
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>

#include "capture/sources/preload/library/preload.h"

/* The wait has a limit, since a signal handler may have interrupted the borrower. */
static void begin_rearranging(void) {
    enum { MOST_NAPS = 1000, NAP_NS = 20000 };
    process.rearrangements++;
    int error_number = errno;
    for (int naps = 0; process.borrowed_descriptors > 0 && naps < MOST_NAPS; naps++)
        RAW_CALL(nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
    errno = error_number;
}

static int end_rearranging(int result) {
    process.rearrangements--;
    return result;
}

EXPORTED int dup2(int from, int to) {
    begin_rearranging();
    return end_rearranging(REAL(dup2)(from, to));
}

EXPORTED int dup3(int from, int to, int flags) {
    begin_rearranging();
    return end_rearranging(REAL(dup3)(from, to, flags));
}

EXPORTED int close_range(unsigned first, unsigned last, int flags) {
    begin_rearranging();
    return end_rearranging(REAL(close_range)(first, last, flags));
}

EXPORTED void closefrom(int first) {
    begin_rearranging();
    REAL(closefrom)(first);
    end_rearranging(0);
}

/* A library that only asks what the kernel supports passes no filter. */
void guard_against_seccomp(unsigned long mode, const void *filter) {
    if (shared && (filter || mode == SECCOMP_MODE_STRICT))
        preload_detach_for_good();
}

EXPORTED int prctl(int option, ...) {
    va_list list;
    va_start(list, option);
    void *words[4];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = va_arg(list, void *);
    va_end(list);
    if (option == PR_SET_SECCOMP)
        guard_against_seccomp((unsigned)(uintptr_t)words[0], words[1]);
    return REAL(prctl)(option, words[0], words[1], words[2], words[3]);
}
