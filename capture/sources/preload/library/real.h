/* The C library's own versions of the functions that this library stands in for. */
#pragma once

#include <stdbool.h>

#include "base/compiler.h"
#include "capture/sources/pthread_calls.h"

#pragma GCC visibility push(hidden)

/* Every one of these must be in the C library: see real.c. */
/* clang-format off */
#if __GLIBC_PREREQ(2, 39)
#define EACH_NEWER_FUNCTION(F) F(pidfd_spawn) F(pidfd_spawnp)
#else
#define EACH_NEWER_FUNCTION(F)
#endif

#define EACH_OTHER_FUNCTION(F) \
    F(__libc_start_main) F(_Fork) F(_exit) F(confstr) F(dlclose) F(execve) F(execveat) F(execvpe) \
    F(fexecve) F(popen) F(posix_spawn) F(posix_spawnp) F(system) F(vfork) F(wait4) F(waitid) \
    F(fopen) F(fopen64) F(open) F(open64) F(openat) F(openat64) F(mlockall) F(prlimit64) \
    F(get_nprocs) F(get_nprocs_conf) F(getcpu) F(sched_getaffinity) F(sched_getcpu) \
    F(sched_setaffinity) F(syscall) F(sysconf) F(pthread_attr_getaffinity_np) \
    F(pthread_attr_init) F(pthread_attr_setaffinity_np) F(pthread_getaffinity_np) \
    F(pthread_setaffinity_np) F(pthread_create) F(thrd_create) F(write) F(writev) F(send) \
    F(sendmsg) F(read) F(__read_chk) F(readv) F(recv) F(recvmsg) F(poll) F(ppoll) F(select) \
    F(epoll_wait) F(epoll_pwait) F(sleep) F(usleep) F(nanosleep) F(clock_nanosleep) F(socketpair) \
    F(dup2) F(dup3) F(close_range) F(prctl) F(pthread_getattr_np) F(sendto) F(recvfrom) \
    F(pselect) F(fsync) F(fdatasync) F(bind) F(connect) F(accept) F(accept4) F(kill) F(sigqueue) \
    F(pthread_kill) F(pause) F(sigsuspend) F(sigwait) F(sigwaitinfo) F(sigtimedwait) \
    F(sched_yield) F(signalfd) F(__open_2) F(__open64_2) F(__openat_2) F(__openat64_2) F(opendir) \
    F(scandir) F(scandir64) F(glob) F(glob64) F(access) F(faccessat) F(stat) F(stat64) F(lstat) \
    F(lstat64) F(fstatat) F(fstatat64) F(statx) F(__recv_chk) F(__recvfrom_chk) F(__poll_chk) \
    F(__ppoll_chk) F(recvmmsg) F(sendmmsg) F(epoll_pwait2) F(preadv2) F(preadv64v2) F(pwritev2) \
    F(pwritev64v2) F(thrd_sleep) F(closefrom) F(clone) F(lseek) F(lseek64) F(fseek) F(fseeko) \
    F(fseeko64) F(rewind) F(pread) F(pread64) F(__pread_chk) F(__pread64_chk) F(preadv) \
    F(preadv64) F(chdir) F(readlink) F(readlinkat) F(getxattr) F(lgetxattr) F(listxattr) \
    F(llistxattr) F(fstat) F(fstat64) F(clock_gettime) F(gettimeofday) F(time) F(sigaltstack) \
    F(sigaction) F(msgrcv) F(msgsnd) F(semop) F(semtimedop) F(getrandom) F(sendfile) \
    F(sendfile64) F(splice) F(alarm) F(setitimer) EACH_NEWER_FUNCTION(F)
/* clang-format on */

#define NUMBER_FUNCTION(name) REAL_##name,
#define NUMBER_CALL(name, ...) REAL_##name,
enum { EACH_PTHREAD_CALL(NUMBER_CALL) EACH_OTHER_FUNCTION(NUMBER_FUNCTION) REAL_COUNT };

extern void *real_functions[REAL_COUNT];
extern bool is_next_to_glibc; /* no other library, such as a sanitizer, stands in for its locks */

/* Finds them all, and returns one. */
void *real_find(unsigned function);

#define REAL(name)                                                                                 \
    ((__typeof__(name) *)(LIKELY(real_functions[REAL_##name]) ? real_functions[REAL_##name]        \
                                                              : real_find(REAL_##name)))

#pragma GCC visibility pop
