/* Notices a program that reads the number of CPUs from a file, where it cannot be pretended. */
#undef _FORTIFY_SOURCE
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "capture/preload/library/places.h"

static const char *const FILES_WITH_CPUS[] = {"/proc/cpuinfo", "/sys/devices/system/cpu/online",
                                              "/sys/devices/system/cpu/present",
                                              "/sys/devices/system/cpu/possible"};

/* The file has opened, so its path can be read. */
static void notice(const char *path) {
    if (!shared || !shared->told_cpus || shared->file_with_real_cpus)
        return;
    for (size_t i = 0; i < COUNT_OF(FILES_WITH_CPUS); i++)
        if (strcmp(path, FILES_WITH_CPUS[i]) == 0)
            shared->file_with_real_cpus = module_named(path);
}

#define WRAP_FOPEN(name)                                                                           \
    EXPORTED FILE *name(const char *path, const char *mode) {                                      \
        FILE *stream = REAL(name)(path, mode);                                                     \
        if (stream)                                                                                \
            notice(path);                                                                          \
        return stream;                                                                             \
    }

WRAP_FOPEN(fopen)
WRAP_FOPEN(fopen64)

/* The body of a wrapper. There is only a mode if the file may be made. */
#define OPEN(call)                                                                                 \
    va_list rest;                                                                                  \
    va_start(rest, flags);                                                                         \
    bool may_make = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;                         \
    mode_t mode = may_make ? va_arg(rest, mode_t) : 0;                                             \
    va_end(rest);                                                                                  \
    int file = call;                                                                               \
    if (file >= 0)                                                                                 \
        notice(path);                                                                              \
    return file

EXPORTED int open(const char *path, int flags, ...) {
    OPEN(REAL(open)(path, flags, mode));
}

EXPORTED int open64(const char *path, int flags, ...) {
    OPEN(REAL(open64)(path, flags, mode));
}

EXPORTED int openat(int folder, const char *path, int flags, ...) {
    OPEN(REAL(openat)(folder, path, flags, mode));
}

EXPORTED int openat64(int folder, const char *path, int flags, ...) {
    OPEN(REAL(openat64)(folder, path, flags, mode));
}
