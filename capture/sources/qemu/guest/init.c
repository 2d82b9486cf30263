/* The guest's first process. It mounts the host's files, gives smpsim the kernel's symbols, and
 * runs the command between two marks. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <net/if.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/compiler.h"
#include "capture/sources/qemu/errand.h"

/* The command's root, and the host's files with nothing mounted over them. */
#define ROOT "/guest"
#define BARE_ROOT "/host"
#define EXCHANGE "/exchange"

/* The guest has empty ones of its own. */
static const char *const OWN_FOLDERS[] = {"/tmp", "/var/tmp", "/run", "/dev/shm"};

enum { MODULE_IS_COMPRESSED = 4, TICK_MULTIPLE_NS = 20000000 };

static void need(bool has_worked, const char *action, const char *subject) {
    if (has_worked)
        return;
    printf("\n" GUEST_FAILURE "cannot %s %s: %s\n", action, subject, strerror(errno));
    fflush(stdout);
    sleep(1); /* for the console to drain */
    reboot(RB_AUTOBOOT);
    abort();
}

/* For each sort of part, a list that ends with NULL. */
static char **errand[UCHAR_MAX + 1];

static void read_errand(void) {
    static size_t counts[COUNT_OF(errand)];
    FILE *file = fopen("/" ERRAND_FILE, "re");
    struct stat status;
    need(file && fstat(fileno(file), &status) == 0, "read", ERRAND_FILE);
    for (size_t i = 'a'; i <= 'z'; i++) {
        errand[i] = calloc((size_t)status.st_size, sizeof(char *));
        need(errand[i], "hold", ERRAND_FILE);
    }
    char *text = NULL;
    for (size_t room = 0; getdelim(&text, &room, '\0', file) > 0;)
        errand[(unsigned char)*text][counts[(unsigned char)*text]++] = strdup(text + 1);
    free(text);
    fclose(file);
}

/* The disk stores nothing, but takes as long as a fast one does by the guest's own clock. */
static void load_module(const char *path) {
    const char *options = strstr(path, "null_blk") ? "irqmode=2 completion_nsec=100000 gb=4" : "";
    int flags = strcmp(strrchr(path, '.'), ".ko") == 0 ? 0 : MODULE_IS_COMPRESSED;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    need(syscall(SYS_finit_module, file, options, flags) == 0, "load the module", path);
    close(file);
}

static void make_folders_above(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0755);
    }
}

static void mount_on(const char *root, const char *folder, const char *source, const char *type,
                     unsigned long flags, const char *options) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", root, folder);
    mkdir(path, 0755);
    need(mount(source, path, type, flags, options) == 0, "mount", source);
}

static bool is_in_own_folder(const char *path) {
    for (size_t i = 0; i < COUNT_OF(OWN_FOLDERS); i++)
        if (strncmp(path, OWN_FOLDERS[i], strlen(OWN_FOLDERS[i])) == 0)
            return true;
    return false;
}

static void show_hidden_path(const char *path) {
    char source[2 * PATH_MAX];
    char target[2 * PATH_MAX];
    snprintf(source, sizeof source, BARE_ROOT "%s", path);
    snprintf(target, sizeof target, ROOT "%s", path);
    struct stat status;
    if (!is_in_own_folder(path) || access(target, F_OK) == 0 || stat(source, &status) != 0)
        return;
    make_folders_above(target);
    if (!S_ISDIR(status.st_mode))
        mknod(target, S_IFREG | 0644, 0);
    mount_on(ROOT, path, source, NULL, MS_BIND, NULL);
}

static void mount_everything(void) {

    mount_on("", EXCHANGE, EXCHANGE_TAG, "9p", 0, "trans=virtio,version=9p2000.L,msize=512000");
    mount_on("", BARE_ROOT, HOST_TAG, "9p", MS_RDONLY,
             "trans=virtio,version=9p2000.L,msize=512000,cache=loose");
    mount_on("", ROOT, BARE_ROOT, NULL, MS_BIND, NULL);
    mount_on(ROOT, "/proc", "proc", "proc", 0, NULL);
    mount_on(ROOT, "/sys", "sysfs", "sysfs", 0, NULL);
    mount_on(ROOT, "/dev", "devtmpfs", "devtmpfs", 0, NULL);
    for (size_t i = 0; i < COUNT_OF(OWN_FOLDERS); i++)
        mount_on(ROOT, OWN_FOLDERS[i], "tmpfs", "tmpfs", 0, NULL);
    for (char **path = errand[PART_VISIBLE]; *path; path++)
        show_hidden_path(*path);
}

static void set_up_devices(void) {
    static const char *const links[][2] = {{"/proc/self/fd", ROOT "/dev/fd"},
                                           {"fd/0", ROOT "/dev/stdin"},
                                           {"fd/1", ROOT "/dev/stdout"},
                                           {"fd/2", ROOT "/dev/stderr"},
                                           {"nullb0", ROOT "/dev/vda"}};
    for (size_t i = 0; i < COUNT_OF(links); i++)
        need(symlink(links[i][0], links[i][1]) == 0, "make", links[i][1]);
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    ioctl(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), SIOCSIFFLAGS, &loopback);
}

static void copy_file(const char *source, const char *target) {
    static char block[1 << 18];
    FILE *from = fopen(source, "re");
    FILE *to = fopen(target, "we");
    need(from && to, "copy", source);
    for (size_t got; (got = fread(block, 1, sizeof block, from)) > 0;)
        need(fwrite(block, 1, got, to) == got, "write", target);
    fclose(from);
    need(fclose(to) == 0, "write", target);
}

static void redirect(int number, const char *path, int flags) {
    int file = open(path, flags | O_CLOEXEC, 0600);
    need(file >= 0 && dup2(file, number) == number, "open", path);
}

/* Its output stays in memory until it ends, since a device would add interrupts to the trace. */
static void execute(void) {
    redirect(STDOUT_FILENO, "/" OUTPUT_FILE, O_WRONLY | O_APPEND);
    redirect(STDERR_FILENO, "/" ERRORS_FILE, O_WRONLY | O_APPEND);
    const char *input = *errand[PART_INPUT];
    bool is_piped = input && strcmp(input, PIPED_FILE) == 0;
    if (is_piped)
        redirect(STDIN_FILENO, "/" PIPED_FILE, O_RDONLY);
    if (setsid() >= 0 && chroot(ROOT) == 0 && chdir(*errand[PART_FOLDER]) == 0) {
        if (!is_piped)
            redirect(STDIN_FILENO, input ? input : "/dev/null", input ? O_RDONLY : O_WRONLY);
        execvpe(*errand[PART_PROGRAM], errand[PART_ARGUMENT], errand[PART_VARIABLE]);
    }
    int problem = errno;
    dprintf(STDERR_FILENO, "%s: cannot run it in the guest: %s\n", *errand[PART_PROGRAM],
            strerror(problem));
    _exit(problem == ENOENT ? 127 : 126);
}

/* QEMU takes a moment to start tracing. Ending the wait on a tick makes two runs more alike. */
static void start_tracing(void) {
    PUT_MARK(MARK_START);
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    long ns = (time.tv_nsec / TICK_MULTIPLE_NS + 3) * TICK_MULTIPLE_NS;
    time = (struct timespec){time.tv_sec + ns / 1000000000, ns % 1000000000};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

/* Returns its status, as wait gives it. */
static int run_command(void) {
    mknod("/" OUTPUT_FILE, S_IFREG | 0600, 0);
    mknod("/" ERRORS_FILE, S_IFREG | 0600, 0);
    start_tracing();
    pid_t child = fork();
    if (child == 0)
        execute();
    int status = 0;
    for (pid_t ended = 0; ended != child;)
        need((ended = wait(&status)) > 0, "wait for", "the command");
    PUT_MARK(MARK_STOP);
    return status;
}

int main(void) {
    read_errand();
    for (char **module = errand[PART_MODULE]; *module; module++)
        load_module(*module);
    mount_everything();
    set_up_devices();
    copy_file(ROOT "/proc/kallsyms", EXCHANGE "/" SYMBOLS_FILE);
    copy_file(ROOT "/sys/kernel/btf/vmlinux", EXCHANGE "/" TYPES_FILE);
    int status = run_command();
    copy_file("/" OUTPUT_FILE, EXCHANGE "/" OUTPUT_FILE);
    copy_file("/" ERRORS_FILE, EXCHANGE "/" ERRORS_FILE);
    FILE *file = fopen(EXCHANGE "/" STATUS_FILE, "we");
    need(file && fwrite(&status, sizeof status, 1, file) == 1 && fclose(file) == 0, "write",
         STATUS_FILE);
    return reboot(RB_AUTOBOOT);
}
