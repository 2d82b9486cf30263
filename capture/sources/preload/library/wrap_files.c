/* Calls that may lead to a file that tells of CPUs. One that takes a path is first made as it was
 * given, so that a bad pointer is for the kernel to refuse. */
#undef _FORTIFY_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include "capture/sources/preload/library/pretended_files.h"

/* The headers promise that a path is never NULL, but the kernel allows that with AT_EMPTY_PATH. */
static bool needs_second_try(bool has_worked, const char *volatile path) {
    return (has_worked || errno == ENOENT) && path && is_in_pretended_folder(path);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's names */

/* Declares `result`, from a call that names its path `path`. If the call `may_pretend`, it is made
 * again with the pretended path, once `undo` has freed what the first one gave. */
#define TRY_PATH(type, call, has_worked, may_pretend, undo)                                        \
    int error_number = errno;                                                                      \
    type result = call;                                                                            \
    PretendedPath pretended;                                                                       \
    if (needs_second_try(has_worked, path) && (may_pretend) && pretend_path(path, &pretended)) {   \
        if (has_worked)                                                                            \
            undo;                                                                                  \
        errno = error_number;                                                                      \
        path = pretended.text;                                                                     \
        result = call;                                                                             \
    }

#define WRAP_LOOK(name, parameters, arguments)                                                     \
    EXPORTED int name parameters {                                                                 \
        TRY_PATH(int, REAL(name) arguments, result == 0, true, (void)0)                            \
        return result;                                                                             \
    }

/* EINVAL is how readlink says that the real one is no link, which its stand-in may be. */
#define WRAP_FETCH(name, parameters, arguments)                                                    \
    EXPORTED ssize_t name parameters {                                                             \
        TRY_PATH(ssize_t, REAL(name) arguments, result >= 0 || (errno == EINVAL && size > 0),      \
                 true, (void)0)                                                                    \
        return result;                                                                             \
    }

/* A copy, which has no links, must seem to be its original: cp compares the two. */
#define WRAP_FSTAT(name, by_path)                                                                  \
    EXPORTED int name(int file, struct by_path *status) {                                          \
        int result = REAL(name)(file, status);                                                     \
        int error_number = errno;                                                                  \
        OriginalPath original;                                                                     \
        if (result == 0 && status->st_nlink == 0 && find_original_of(file, &original))             \
            REAL(by_path)(original.text, status);                                                  \
        errno = error_number;                                                                      \
        return result;                                                                             \
    }

static bool only_reads(int flags) {
    return (flags & (O_ACCMODE | O_CREAT)) == O_RDONLY;
}

#define OPEN(call)                                                                                 \
    TRY_PATH(int, call, result >= 0, only_reads(flags), RAW_CALL(close, result))                   \
    if (result >= 0 && only_reads(flags) && !(flags & O_PATH))                                     \
        pretend_contents(result, path);                                                            \
    return result

/* There is only a mode if the file may be made. */
#define WRAP_OPEN(name, parameters, arguments)                                                     \
    EXPORTED int name parameters {                                                                 \
        va_list rest;                                                                              \
        va_start(rest, flags);                                                                     \
        bool may_make = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;                     \
        mode_t mode = may_make ? va_arg(rest, mode_t) : 0;                                         \
        va_end(rest);                                                                              \
        OPEN(REAL(name) arguments);                                                                \
    }

#define WRAP_FORTIFIED_OPEN(name, parameters, arguments)                                           \
    EXPORTED int name parameters {                                                                 \
        OPEN(REAL(name) arguments);                                                                \
    }

/* A stream in memory has none, and asking sets errno. */
static int descriptor_of(FILE *stream) {
    int error_number = errno;
    int file = fileno_unlocked(stream);
    errno = error_number;
    return file;
}

static bool mode_only_reads(const char *mode) {
    return *mode == 'r' && !strchr(mode, '+');
}

#define WRAP_FOPEN(name)                                                                           \
    EXPORTED FILE *name(const char *path, const char *mode) {                                      \
        TRY_PATH(FILE *, REAL(name)(path, mode), result, mode_only_reads(mode), fclose(result))    \
        if (result && mode_only_reads(mode))                                                       \
            pretend_contents(descriptor_of(result), path);                                         \
        return result;                                                                             \
    }

/* The C library reads the path itself, and the caller's filter must see each entry only once. */
#define WRAP_SCANDIR(name, Entry)                                                                  \
    EXPORTED int name(const char *path, Entry ***list, int (*keeps)(const Entry *),                \
                      int (*compare)(const Entry **, const Entry **)) {                            \
        PretendedPath pretended;                                                                   \
        bool is_pretended = is_in_pretended_folder(path) && pretend_path(path, &pretended);        \
        return REAL(name)(is_pretended ? pretended.text : path, list, keeps, compare);             \
    }

/* A program that watches a file of /proc keeps it open, and goes back to its start. */
#define WRAP_RESTART(type, name, parameters, arguments, is_at_start, file)                         \
    EXPORTED type name parameters {                                                                \
        if (UNLIKELY(has_copied_file) && (is_at_start))                                            \
            pretend_afresh(file);                                                                  \
        return REAL(name) arguments;                                                               \
    }

#define WRAP_SEEK(type, name, Handle, file)                                                        \
    WRAP_RESTART(type, name, (Handle handle, off_t offset, int whence), (handle, offset, whence),  \
                 offset == 0 && whence == SEEK_SET, file)

#define WRAP_PREAD(name)                                                                           \
    WRAP_RESTART(ssize_t, name, (int file, void *data, size_t size, off_t offset),                 \
                 (file, data, size, offset), offset == 0, file)

#define WRAP_FORTIFIED_PREAD(name)                                                                 \
    WRAP_RESTART(ssize_t, name, (int file, void *data, size_t size, off_t offset, size_t room),    \
                 (file, data, size, offset, room), offset == 0, file)

#define WRAP_PREADV(name)                                                                          \
    WRAP_RESTART(ssize_t, name, (int file, const struct iovec *parts, int count, off_t offset),    \
                 (file, parts, count, offset), offset == 0, file)

/* clang-format off */
WRAP_SEEK(off_t, lseek, int, handle)
WRAP_SEEK(off_t, lseek64, int, handle)
WRAP_SEEK(int, fseek, FILE *, descriptor_of(handle))
WRAP_SEEK(int, fseeko, FILE *, descriptor_of(handle))
WRAP_SEEK(int, fseeko64, FILE *, descriptor_of(handle))
WRAP_PREAD(pread)
WRAP_PREAD(pread64)
WRAP_FORTIFIED_PREAD(__pread_chk)
WRAP_FORTIFIED_PREAD(__pread64_chk)
WRAP_PREADV(preadv)
WRAP_PREADV(preadv64)

WRAP_OPEN(open, (const char *path, int flags, ...), (path, flags, mode))
WRAP_OPEN(open64, (const char *path, int flags, ...), (path, flags, mode))
WRAP_OPEN(openat, (int folder, const char *path, int flags, ...), (folder, path, flags, mode))
WRAP_OPEN(openat64, (int folder, const char *path, int flags, ...), (folder, path, flags, mode))
WRAP_FORTIFIED_OPEN(__open_2, (const char *path, int flags), (path, flags))
WRAP_FORTIFIED_OPEN(__open64_2, (const char *path, int flags), (path, flags))
WRAP_FORTIFIED_OPEN(__openat_2, (int folder, const char *path, int flags), (folder, path, flags))
WRAP_FORTIFIED_OPEN(__openat64_2, (int folder, const char *path, int flags), (folder, path, flags))
WRAP_FOPEN(fopen)
WRAP_FOPEN(fopen64)
WRAP_SCANDIR(scandir, struct dirent)
WRAP_SCANDIR(scandir64, struct dirent64)

WRAP_LOOK(access, (const char *path, int rights), (path, rights))
WRAP_LOOK(faccessat, (int folder, const char *path, int rights, int flags),
          (folder, path, rights, flags))
WRAP_LOOK(stat, (const char *path, struct stat *status), (path, status))
WRAP_LOOK(stat64, (const char *path, struct stat64 *status), (path, status))
WRAP_LOOK(lstat, (const char *path, struct stat *status), (path, status))
WRAP_LOOK(lstat64, (const char *path, struct stat64 *status), (path, status))
WRAP_LOOK(fstatat, (int folder, const char *path, struct stat *status, int flags),
          (folder, path, status, flags))
WRAP_LOOK(fstatat64, (int folder, const char *path, struct stat64 *status, int flags),
          (folder, path, status, flags))
WRAP_LOOK(statx, (int folder, const char *path, int flags, unsigned mask, struct statx *status),
          (folder, path, flags, mask, status))
WRAP_LOOK(chdir, (const char *path), (path))
WRAP_FETCH(readlink, (const char *path, char *text, size_t size), (path, text, size))
WRAP_FETCH(readlinkat, (int folder, const char *path, char *text, size_t size),
           (folder, path, text, size))
WRAP_FETCH(getxattr, (const char *path, const char *key, void *value, size_t size),
           (path, key, value, size))
WRAP_FETCH(lgetxattr, (const char *path, const char *key, void *value, size_t size),
           (path, key, value, size))
WRAP_FETCH(listxattr, (const char *path, char *keys, size_t size), (path, keys, size))
WRAP_FETCH(llistxattr, (const char *path, char *keys, size_t size), (path, keys, size))
WRAP_FSTAT(fstat, stat)
WRAP_FSTAT(fstat64, stat64)
/* clang-format on */

EXPORTED void rewind(FILE *stream) {
    if (has_copied_file)
        pretend_afresh(descriptor_of(stream));
    REAL(rewind)(stream);
}

EXPORTED DIR *opendir(const char *path) {
    TRY_PATH(DIR *, REAL(opendir)(path), result, true, closedir(result))
    return result;
}

static void *open_folder(const char *path) {
    return opendir(path);
}

static void close_folder(void *folder) {
    closedir(folder);
}

/* The C library's own calls do not come here, unless it is given them. See versions.map. */
#define WRAP_GLOB(name, Found, Entry, bits)                                                        \
    static Entry *next_for_##name(void *folder) {                                                  \
        return readdir##bits(folder);                                                              \
    }                                                                                              \
    EXPORTED int name(const char *pattern, int flags, int (*on_error)(const char *, int),          \
                      Found *found) {                                                              \
        if (needs_second_try(true, pattern) && !(flags & GLOB_ALTDIRFUNC)) {                       \
            flags |= GLOB_ALTDIRFUNC;                                                              \
            found->gl_opendir = open_folder;                                                       \
            found->gl_readdir = next_for_##name;                                                   \
            found->gl_closedir = close_folder;                                                     \
            found->gl_stat = stat##bits;                                                           \
            found->gl_lstat = lstat##bits;                                                         \
        }                                                                                          \
        return REAL(name)(pattern, flags, on_error, found);                                        \
    }

WRAP_GLOB(glob, glob_t, struct dirent, )
WRAP_GLOB(glob64, glob64_t, struct dirent64, 64)

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
/* NOLINTEND(bugprone-macro-parentheses) */
