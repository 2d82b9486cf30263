/* Programs that use the fortified and the newer calls, or that look closely at their machine. It is
 * built with _FORTIFY_SOURCE. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/futex.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/behaviour.h"

enum { TURNS = 10, TURN_MS = 2, CALL_FUTEX_WAITV = 449 };

static char **arguments;
static int ends[2];
static atomic_uint turns[2] = {1, 0};

/* The compiler checks a size at run time only if it cannot know it. */
static volatile size_t one = 1;
static volatile int to_read = O_RDONLY;

static void need(int condition) {
    if (!condition)
        abort();
}

static int is_way(const char *name) {
    return strcmp(arguments[2], name) == 0;
}

/* One that smpsim's library does not stand in for. */
static long unseen_call(long number, long first, long second, long third) {
    long (*call)(long, ...) = dlsym(dlopen("libc.so.6", RTLD_LAZY), "syscall");
    return call(number, first, second, third, 0L, 0L);
}

static void await_on_futex(atomic_uint *turn) {
    static atomic_uint never;
    struct {
        uint64_t value, address;
        uint32_t flags, unused;
    } words[] = {{0, (uintptr_t)&never, 2 | FUTEX_PRIVATE_FLAG, 0},
                 {0, (uintptr_t)turn, 2 | FUTEX_PRIVATE_FLAG, 0}};
    do { /* even if its turn has come, or there would be no call to record */
        if (syscall(CALL_FUTEX_WAITV, words, 2, 0, NULL, 0) < 0 && errno != EAGAIN)
            syscall(SYS_futex, turn, FUTEX_WAIT_PRIVATE, 0, NULL);
    } while (!atomic_exchange(turn, 0));
}

static void poll_for(int file) {
    struct pollfd files[] = {{file, .events = POLLIN}};
    struct epoll_event event = {.events = EPOLLIN};
    if (is_way("poll"))
        need(poll(files, one, -1) == 1);
    if (is_way("ppoll"))
        need(ppoll(files, one, NULL, NULL) == 1);
    if (is_way("epoll_pwait2")) {
        int set = epoll_create1(0);
        need(epoll_ctl(set, EPOLL_CTL_ADD, file, &event) == 0);
        need(epoll_pwait2(set, &event, 1, NULL, NULL) == 1 || errno == ENOSYS);
        close(set);
    }
}

static void await_on_socket(int file) {
    char byte[1];
    struct iovec part = {byte, 1};
    struct mmsghdr message = {.msg_hdr = {.msg_iov = &part, .msg_iovlen = 1}};
    poll_for(file);
    need(1 == (is_way("recvfrom")   ? recvfrom(file, byte, one, 0, NULL, NULL)
               : is_way("recvmmsg") ? recvmmsg(file, &message, 1, 0, NULL)
               : is_way("preadv2")  ? preadv2(file, &part, 1, -1, 0)
                                    : recv(file, byte, one, 0)));
}

static void pass_turn(size_t from) {
    struct iovec part = {"", 1};
    struct mmsghdr message = {.msg_hdr = {.msg_iov = &part, .msg_iovlen = 1}};
    if (is_way("futex_waitv")) {
        turns[1 - from] = 1;
        syscall(SYS_futex, &turns[1 - from], FUTEX_WAKE_PRIVATE, 1);
    } else {
        need(1 == (is_way("recvmmsg")  ? sendmmsg(ends[from], &message, 1, 0)
                   : is_way("preadv2") ? pwritev2(ends[from], &part, 1, -1, 0)
                                       : send(ends[from], "", 1, 0)));
    }
}

static void *take_own_turns(void *end) {
    size_t own = (size_t)((int *)end - ends);
    for (int turn = 0; turn < TURNS; turn++) {
        if (is_way("futex_waitv"))
            await_on_futex(&turns[own]);
        else if (turn > 0 || own == 1)
            await_on_socket(ends[own]);
        work_ms(TURN_MS);
        pass_turn(own);
    }
    return NULL;
}

/* 40 ms of work, of which none can overlap. */
static void takes_turns(void) {
    need(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pthread_t other = start(take_own_turns, &ends[1]);
    take_own_turns(&ends[0]);
    pthread_join(other, NULL);
}

static void works(void) {
    work_ms(20);
}

static int become_worker(void *unused) {
    (void)unused;
    execl(arguments[0], arguments[0], "works", NULL);
    _exit(1);
}

static void start_worker(void) {
    static _Alignas(16) char stack[1 << 16];
    char *words[] = {arguments[0], "works", NULL};
    if (is_way("clone"))
        need(clone(become_worker, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL) >
             0);
    else if (is_way("syscall") ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0
                               : is_way("unseen") && unseen_call(SYS_clone, SIGCHLD, 0, 0) == 0)
        become_worker(NULL);
    else if (is_way("pidfd_spawn"))
#if __GLIBC_PREREQ(2, 39)
        need(pidfd_spawn(&(int){0}, words[0], NULL, NULL, words, environ) == 0);
#else
        need(posix_spawn(NULL, words[0], NULL, NULL, words, environ) == 0);
#endif
}

/* 20 ms of work, and then 20 more in a child. */
static void starts_late(void) {
    works();
    start_worker();
    need(wait(NULL) > 0);
}

static size_t count_lines(int file, const char *opening) {
    FILE *stream = fdopen(file, "r");
    size_t count = 0;
    for (char line[4096]; stream && fgets(line, sizeof line, stream);)
        count += strncmp(line, opening, strlen(opening)) == 0;
    need(stream && fclose(stream) == 0);
    return count;
}

static int is_a_cpu(const struct dirent *entry) {
    return strncmp(entry->d_name, "cpu", 3) == 0 && strchr("0123456789", entry->d_name[3]);
}

static void counts_cpus(void) {
    glob_t found;
    struct dirent **entries;
    need(glob("/sys/devices/system/cpu/cpu[0-9]*", 0, NULL, &found) == 0);
    printf("%zu %zu %zu %d\n", count_lines(open("/proc/cpuinfo", to_read), "processor"),
           count_lines(openat(open("/proc", O_PATH), "stat", to_read), "cpu") - 1, found.gl_pathc,
           scandir("/sys/devices/system/cpu", &entries, is_a_cpu, NULL));
}

static long switches_in(FILE *status) {
    char line[4096] = "";
    rewind(status);
    while (fgets(line, sizeof line, status) && strncmp(line, "voluntary", 9) != 0)
        continue;
    return strtol(line + strcspn(line, "\t"), NULL, 10);
}

static void watches_its_status(void) {
    FILE *status = fopen("/proc/self/status", "r");
    need(status && setvbuf(status, NULL, _IONBF, 0) == 0);
    long before = switches_in(status);
    usleep(2000);
    need(switches_in(status) > before);
}

static void watches_a_child_go(void) {
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    char text[64];
    snprintf(text, sizeof text, "/proc/%d/status", child);
    int status = open(text, to_read);
    need(pread(status, text, one, 0) == 1 && waitpid(child, NULL, 0) == child);
    need(pread(status, text, one, 0) < 0);
}

/* Adds one to the first byte of a file, with no call that reads or writes it. */
static void changes_a_mapped_file(void) {
    char *bytes = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, open(arguments[2], O_RDWR), 0);
    need(bytes != MAP_FAILED);
    ++*bytes;
}

static void *register_for_rseq(void *unused) {
    syscall(SYS_rseq, NULL, 0, 0, 0);
    return unused;
}

static void asks_for_rseq(void) {
    run_four(register_for_rseq, NULL);
}

static int real_cpus(void) {
    cpu_set_t cpus = {0};
    unseen_call(SYS_sched_getaffinity, 0, sizeof cpus, (long)&cpus);
    return CPU_COUNT(&cpus);
}

/* It gives up after ten seconds or so. */
static void *await_cpus(void *unused) {
    int wanted = (int)strtol(arguments[2], NULL, 10);
    for (int tries = 0; real_cpus() < wanted; tries++) {
        need(tries < 10000);
        work_ms(1);
    }
    return unused;
}

static void awaits_cpus(void) {
    printf("%d\n", real_cpus());
    run_four(await_cpus, NULL);
    await_cpus(NULL);
}

int main(int count, char **given) {
    (void)count;
    static const Behaviour behaviours[] = {
        BEHAVIOUR(takes_turns),           BEHAVIOUR(works),
        BEHAVIOUR(starts_late),           BEHAVIOUR(counts_cpus),
        BEHAVIOUR(watches_its_status),    BEHAVIOUR(asks_for_rseq),
        BEHAVIOUR(awaits_cpus),           BEHAVIOUR(watches_a_child_go),
        BEHAVIOUR(changes_a_mapped_file), {0}};
    arguments = given;
    return behave(behaviours, given[1]);
}
