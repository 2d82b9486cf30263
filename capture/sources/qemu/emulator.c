#include "capture/sources/qemu/emulator.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/output.h"
#include "capture/launch/locate.h"
#include "capture/sources/qemu/errand.h"
#include "capture/sources/qemu/initramfs.h"

#define QEMU "qemu-system-x86_64"
#define INITRAMFS_FILE "initramfs"
#define CONSOLE_FILE "console"

/* Addresses are fixed and caches kept apart, for names. The CPU that QEMU pretends to be would need
 * mitigations that a recent one does not. */
#define KERNEL_OPTIONS                                                                             \
    "console=ttyS0 quiet panic=-1 nokaslr norandmaps slab_nomerge noreplace-smp mitigations=off "  \
    "tsc=reliable no_timer_check nowatchdog cryptomgr.notests rcupdate.rcu_cpu_stall_suppress=1"

/* Earlier releases let the first CPU use up all the counted instructions. */
static const double FIRST_TO_COUNT_FOR_SEVERAL_CPUS = 8.1;

enum { LONGEST_BOOT_MS = 600000 };
enum { FILE_LOG, FILE_RAM, FILE_OWN_LINE, FILE_PLUGINS_LINE, FILE_SIGNALS, FILE_COUNT };

typedef struct {
    Emulation *emulation;
    char folder[PATH_MAX / 2]; /* that the guest writes its results in */
    char path[PATH_MAX];       /* the last that in_folder gave */
    int files[FILE_COUNT];
    sigset_t old_mask;
    Arena arena;
    Error *error;
} EmulatorRun;

static const char *in_folder(EmulatorRun *launch, const char *name) {
    snprintf(launch->path, sizeof launch->path, "%s/%s", launch->folder, name);
    return launch->path;
}

static bool find_qemu(Emulation *emulation, Error *error) {
    char line[256] = "";
    FILE *answer = popen(QEMU " --version 2>/dev/null", "re"); /* NOLINT(cert-env33-c) */
    const char *version =
        answer && fgets(line, sizeof line, answer) ? strstr(line, "version ") : NULL;
    if (answer)
        pclose(answer);
    if (!version)
        return FAIL(error, ERROR_SYSTEM,
                    "--kernel: it needs " QEMU " on the PATH. On Debian:\n"
                    "  sudo apt-get install --no-install-recommends qemu-system-x86");
    emulation->qemu_version = strtod(version + strlen("version "), NULL);
    emulation->keeps_time =
        emulation->cpus == 1 || emulation->qemu_version >= FIRST_TO_COUNT_FOR_SEVERAL_CPUS;
    return true;
}

static bool open_files(EmulatorRun *launch, const sigset_t *signals) {
    int *files = launch->files;
    files[FILE_LOG] = memfd_create("smpsim-kernel", 0);
    files[FILE_RAM] = memfd_create("smpsim-guest", 0);
    files[FILE_SIGNALS] = signalfd(-1, signals, SFD_CLOEXEC);
    KernelLog *log = MAP_FAILED;
    if (files[FILE_SIGNALS] >= 0 &&
        socketpair(AF_UNIX, SOCK_STREAM, 0, &files[FILE_OWN_LINE]) == 0 &&
        ftruncate(files[FILE_RAM], GUEST_RAM_BYTES) == 0 &&
        ftruncate(files[FILE_LOG], sizeof *log) == 0)
        log = mmap(NULL, sizeof *log, PROT_READ | PROT_WRITE, MAP_SHARED, files[FILE_LOG], 0);
    if (log == MAP_FAILED)
        return FAIL(launch->error, ERROR_SYSTEM, "--kernel: cannot share memory with QEMU: %s",
                    strerror(errno));
    launch->emulation->log = log;
    log->cpu_count = launch->emulation->cpus;
    return true;
}

static bool write_initramfs(EmulatorRun *launch) {
    Output output;
    return output_open(&output, in_folder(launch, INITRAMFS_FILE), NULL, launch->error) &&
           output_finish(&output,
                         initramfs_write(output.stream, launch->emulation->image,
                                         launch->emulation->command, launch->error),
                         launch->error);
}

/* In a list of QEMU's options, a comma is written twice. */
static char *with_path(EmulatorRun *launch, const char *before, const char *path,
                       const char *after) {
    char escaped[2 * PATH_MAX] = "";
    for (size_t length = 0; *path && length + 2 < sizeof escaped; escaped[length++] = *path++)
        if (*path == ',')
            escaped[length++] = ',';
    return arena_format(&launch->arena, "%s%s%s", before, escaped, after);
}

/* The oldest version of the plug-ins' interface that a release accepts. */
static const char *plugin_version_for(double release) {
    return release >= 11.1 ? "7" : release >= 9 ? "2" : "1";
}

static void become_qemu(EmulatorRun *launch, const char *plugin) {
    const Emulation *emulation = launch->emulation;
    const int *files = launch->files;
    Arena *arena = &launch->arena;
    /* clang-format off */
    const char *words[] = {
        QEMU, "-accel", "tcg,thread=single", "-cpu", "max,la57=off", "-nodefaults", "-nic", "none",
        "-display", "none", "-no-reboot", "-rtc", "base=2024-01-01,clock=vm", "-seed", "1",
        "-smp", arena_format(arena, "%u", emulation->cpus),
        "-machine", "pc,memory-backend=ram",
        "-object", arena_format(arena, "memory-backend-file,id=ram,share=on,size=%zu,"
                                "mem-path=/proc/self/fd/%d", (size_t)GUEST_RAM_BYTES, files[FILE_RAM]),
        "-kernel", emulation->image,
        "-initrd", arena_format(arena, "%s", in_folder(launch, INITRAMFS_FILE)),
        "-append", emulation->keeps_time ? KERNEL_OPTIONS " tsc_early_khz=1000000" : KERNEL_OPTIONS,
        "-serial", "stdio",
        "-virtfs", with_path(launch, "local,path=", "/", ",mount_tag=" HOST_TAG
                             ",security_model=none,readonly=on,multidevs=remap"),
        "-virtfs", with_path(launch, "local,path=", launch->folder,
                             ",mount_tag=" EXCHANGE_TAG ",security_model=none"),
        "-plugin", with_path(launch, "file=", plugin, arena_format(arena, ",log=%d,ram=%d,line=%d",
                             files[FILE_LOG], files[FILE_RAM], files[FILE_PLUGINS_LINE])),
        emulation->keeps_time ? "-icount" : NULL, "shift=0,sleep=off", NULL};
    /* clang-format on */
    int console =
        open(in_folder(launch, CONSOLE_FILE), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(console, STDOUT_FILENO);
    dup2(console, STDERR_FILENO);
    close(files[FILE_OWN_LINE]);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &launch->old_mask, NULL);
    setenv(PLUGIN_VERSION_VARIABLE, plugin_version_for(emulation->qemu_version), 1);
    execvp(QEMU, (char *const *)words);
    perror(QEMU);
    _exit(1);
}

static bool blame_kernel(const EmulatorRun *launch) {
    error_prefix(launch->error, "%s: cannot trace this kernel: ", launch->emulation->image);
    error_append(launch->error, HOW_TO_GET_A_KERNEL);
    return false;
}

static bool instruct_plugin(EmulatorRun *launch) {
    Emulation *emulation = launch->emulation;
    if (!kernel_symbols_read(&emulation->symbols, in_folder(launch, SYMBOLS_FILE), launch->error) ||
        !kernel_types_read(&emulation->symbols, in_folder(launch, TYPES_FILE), launch->error) ||
        !kernel_describe(&emulation->symbols, emulation->log, launch->error))
        return blame_kernel(launch);
    send(launch->files[FILE_OWN_LINE], "", 1, MSG_NOSIGNAL);
    return true;
}

/* The plug-in writes a byte when the guest is ready, and its line closes when QEMU ends. */
static bool attend_to_qemu(EmulatorRun *launch) {
    struct pollfd files[] = {{launch->files[FILE_OWN_LINE], .events = POLLIN},
                             {launch->files[FILE_SIGNALS], .events = POLLIN}};
    for (int limit_ms = LONGEST_BOOT_MS;; limit_ms = -1) {
        if (TEMP_FAILURE_RETRY(poll(files, COUNT_OF(files), limit_ms)) == 0) {
            error_set(launch->error, ERROR_SYSTEM, "it did not boot in %d seconds",
                      limit_ms / 1000);
            return blame_kernel(launch);
        }
        if (files[1].revents)
            return FAIL(launch->error, ERROR_SYSTEM, "--kernel: interrupted");
        if (read(files[0].fd, &(char){0}, 1) != 1)
            return true;
        if (!instruct_plugin(launch))
            return false;
    }
}

/* The guest's own reason if it gave one, and else the console's last lines. */
static bool explain_early_end(EmulatorRun *launch) {
    char tail[1500] = "";
    FILE *console = fopen(in_folder(launch, CONSOLE_FILE), "re");
    if (console) {
        fseek(console, 1 - (long)sizeof tail, SEEK_END);
        tail[fread(tail, 1, sizeof tail - 1, console)] = '\0';
        fclose(console);
    }
    const char *reason = strstr(tail, GUEST_FAILURE);
    if (reason) {
        reason += strlen(GUEST_FAILURE);
        error_set(launch->error, ERROR_INPUT, "the guest %.*s", (int)strcspn(reason, "\r\n"),
                  reason);
    } else {
        error_set(launch->error, ERROR_SYSTEM, "QEMU ended early, after this:\n%s", tail);
    }
    if (launch->emulation->log->routine_count > 0)
        return false;
    error_append(launch->error, "\nIt needs BTF, and 9p over virtio, built in or as modules: "
                                "beside the image, or in ../lib/modules/ from its folder.");
    return blame_kernel(launch);
}

static void pass_on(EmulatorRun *launch, const char *name, FILE *to) {
    char block[1 << 16];
    FILE *from = fopen(in_folder(launch, name), "rbe");
    for (size_t got; from && (got = fread(block, 1, sizeof block, from)) > 0;)
        fwrite(block, 1, got, to);
    fflush(to);
    if (from)
        fclose(from);
}

static bool collect_results(EmulatorRun *launch) {
    FILE *file = fopen(in_folder(launch, STATUS_FILE), "rbe");
    int wait_status;
    if (file && fread(&wait_status, sizeof wait_status, 1, file) == 1)
        launch->emulation->end = command_end_from_wait(wait_status);
    if (file)
        fclose(file);
    pass_on(launch, OUTPUT_FILE, stdout);
    pass_on(launch, ERRORS_FILE, stderr);
    return command_has_ended(launch->emulation->end) || explain_early_end(launch);
}

static bool run_qemu(EmulatorRun *launch) {
    const char *plugin = locate_helper("smpsim-qemu.so", &launch->arena, launch->error);
    if (!plugin) {
        error_append(launch->error, " --kernel is built on x86-64, if libbpf is installed by then; "
                                    "on Debian, that is libbpf-dev.");
        return false;
    }
    if (!write_initramfs(launch))
        return false;
    pid_t child = fork();
    if (child == 0)
        become_qemu(launch, plugin);
    if (child < 0)
        return FAIL(launch->error, ERROR_SYSTEM, QEMU ": cannot run it: %s", strerror(errno));
    close(launch->files[FILE_PLUGINS_LINE]);
    launch->files[FILE_PLUGINS_LINE] = -1;
    bool has_ended = attend_to_qemu(launch);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return has_ended && collect_results(launch);
}

static void tidy_up(EmulatorRun *launch) {
    static const char *const names[] = {INITRAMFS_FILE, CONSOLE_FILE, SYMBOLS_FILE, TYPES_FILE,
                                        OUTPUT_FILE,    ERRORS_FILE,  STATUS_FILE};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        unlink(in_folder(launch, names[i]));
    rmdir(launch->folder);
    for (size_t i = 0; i < FILE_COUNT; i++)
        if (launch->files[i] >= 0)
            close(launch->files[i]);
    arena_free(&launch->arena);
}

/* A signal takes its effect once the folder has gone. */
bool emulation_run(Emulation *emulation, Error *error) {
    EmulatorRun launch = {emulation, .files = {-1, -1, -1, -1, -1}, .error = error};
    if (!find_qemu(emulation, error))
        return false;
    snprintf(launch.folder, sizeof launch.folder, "%s/smpsim-XXXXXX", temporary_folder());
    if (!mkdtemp(launch.folder))
        return FAIL(error, ERROR_SYSTEM, "%s: cannot make it: %s", launch.folder, strerror(errno));
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, &launch.old_mask);
    bool is_done = open_files(&launch, &signals) && run_qemu(&launch);
    tidy_up(&launch);
    sigprocmask(SIG_SETMASK, &launch.old_mask, NULL);
    return is_done;
}

void emulation_free(Emulation *emulation) {
    if (emulation->log)
        munmap(emulation->log, sizeof *emulation->log);
    kernel_symbols_free(&emulation->symbols);
}
