#include "capture/sources/preload/library/pretended_files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "capture/sources/preload/library/cpus.h"
#include "capture/sources/preload/library/descriptors.h"
#include "capture/sources/preload/library/places.h"

#define SYSTEM "/sys/devices/system"
#define CGROUPS "/sys/fs/cgroup/"

/* The program's stack may be small, so this is mapped for each file. Little of it is touched. */
typedef struct {
    char path[4096];
    PretendedPath stand_in;
    char line[CPU_TEXT_BYTES + 64];
    char text[1 << 24]; /* that the copy is made from */
    int out;
    uint64_t room; /* that is left in it: passing the limit on a file's size kills the program */
    bool has_failed;
} Scratch;

/* A copy is named after the real file, so that it can be traced back to that. */
#define COPY_OF "smpsim:"
#define PATH_OF_COPY "/memfd:" COPY_OF
enum { LONGEST_COPY_NAME = 249 };

bool has_copied_file;

/* Writes what stands for one line of a file whose other lines must stay up to date. */
typedef void LineRewriter(Scratch *scratch, const char *line, size_t length);

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

static void put(Scratch *scratch, const char *start, const char *end) {
    size_t length = (size_t)(end - start);
    scratch->has_failed |=
        length > scratch->room || RAW_CALL(write, scratch->out, start, length) != (long)length;
    scratch->room = scratch->has_failed ? 0 : scratch->room - length;
}

/* Every pretended CPU gets the times of the first real one. */
static void rewrite_times(Scratch *scratch, const char *line, size_t length) {
    if (!starts_with(line, "cpu") || !is_digit(line[3])) {
        put(scratch, line, line + length);
        return;
    }
    bool is_first = line == strchr(scratch->text, '\n') + 1;
    for (size_t cpu = 0; is_first && cpu < shared->told_cpus; cpu++) {
        put(scratch, scratch->line, spell_number(stpcpy(scratch->line, "cpu"), cpu));
        put(scratch, line + strcspn(line, " \n"), line + length);
    }
}

/* From /proc/PID/status or /proc/PID/task/TID/status. */
static int32_t id_in_status_path(const char *path) {
    const char *digit = strrchr(path, '/');
    while (is_digit(digit[-1]))
        digit--;
    int32_t id = 0;
    for (; is_digit(*digit); digit++)
        id = 10 * id + (*digit - '0');
    return id;
}

static void rewrite_affinity(Scratch *scratch, const char *line, size_t length) {
    bool is_list = starts_with(line, "Cpus_allowed_list:");
    if (!is_list && !starts_with(line, "Cpus_allowed:")) {
        put(scratch, line, line + length);
        return;
    }
    const Affinity *cpus = cpus_allowed_to(id_in_status_path(scratch->path));
    char *text = stpcpy(scratch->line, is_list ? "Cpus_allowed_list:\t" : "Cpus_allowed:\t");
    put(scratch, scratch->line,
        is_list ? spell_cpu_list(text, cpus) : spell_cpu_mask(text, cpus, cpus_highest() + 1));
}

typedef struct {
    const char *name;
    const char *folder; /* that its real path starts with */
    bool may_be_deeper;
    const char *stand_in; /* in the folder of the pretence; or else */
    LineRewriter *rewrite;
} PretendedFile;

static const PretendedFile FILES[] = {
    {"cpuinfo", "/proc/", .stand_in = "/cpuinfo"},
    {"stat", "/proc/", .rewrite = rewrite_times},
    {"status", "/proc/", true, .rewrite = rewrite_affinity},
    {"online", SYSTEM "/cpu/", .stand_in = "/cpu/online"},
    {"possible", SYSTEM "/cpu/", .stand_in = "/cpu/online"},
    {"present", SYSTEM "/cpu/", .stand_in = "/cpu/online"},
    {"cpu.max", CGROUPS, true, .stand_in = "/cpu.max"},
    {"cpu.cfs_quota_us", CGROUPS, true, .stand_in = "/cpu.cfs_quota_us"},
    {"cpuset.cpus", CGROUPS, true, .stand_in = "/cpu/online"},
    {"cpuset.cpus.effective", CGROUPS, true, .stand_in = "/cpu/online"},
    {"cpuset.effective_cpus", CGROUPS, true, .stand_in = "/cpu/online"},
};

static bool is_told_of_cpus(void) {
    return is_pretending() && shared->told_cpus && !shared->has_sandbox;
}

static void note_real_cpus(const char *path) {
    if (!shared->file_with_real_cpus)
        shared->file_with_real_cpus = module_named(path);
}

bool is_in_pretended_folder(const char *path) {
    const char *rest = starts_with(path, SYSTEM "/cpu")    ? path + strlen(SYSTEM "/cpu")
                       : starts_with(path, SYSTEM "/node") ? path + strlen(SYSTEM "/node")
                                                           : NULL;
    bool climbs_out = rest && starts_with(rest, "/..");
    return rest && (*rest == '/' || *rest == '\0') && !climbs_out && is_told_of_cpus();
}

/* The folder is out of reach after a chroot, and gone once smpsim has ended. */
static bool path_in_pretence(const char *rest, PretendedPath *path) {
    if (strlen(rest) >= sizeof *path - sizeof shared->pretence_folder ||
        RAW_CALL(faccessat, AT_FDCWD, shared->pretence_folder, X_OK) != 0)
        return false;
    stpcpy(stpcpy(path->text, shared->pretence_folder), rest);
    return true;
}

bool pretend_path(const char *path, PretendedPath *pretended) {
    Busy busy = busy_begin();
    bool is_pretended = path_in_pretence(path + strlen(SYSTEM), pretended);
    if (!is_pretended)
        note_real_cpus(path);
    busy_end(busy);
    return is_pretended;
}

/* The file's offset is left alone, in case it has to do after all. */
static size_t read_whole(int file, Scratch *scratch) {
    size_t length = 0;
    for (long got; (got = RAW_CALL(pread64, file, scratch->text + length,
                                   sizeof scratch->text - 1 - length, length)) > 0;)
        length += (size_t)got;
    return length;
}

static size_t read_stand_in(const char *name, Scratch *scratch) {
    if (!path_in_pretence(name, &scratch->stand_in))
        return 0;
    int file = (int)RAW_CALL(openat, AT_FDCWD, scratch->stand_in.text, O_RDONLY | O_CLOEXEC);
    size_t length = read_whole(file, scratch);
    RAW_CALL(close, file);
    return length;
}

static void begin_copy(Scratch *scratch) {
    struct rlimit64 limit = {0};
    RAW_CALL(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    scratch->room = limit.rlim_cur;
    stpcpy(stpcpy(scratch->line, COPY_OF), scratch->path);
    scratch->line[LONGEST_COPY_NAME] = '\0';
    scratch->out = (int)RAW_CALL(memfd_create, scratch->line, MFD_CLOEXEC);
    has_copied_file = true;
}

/* Returns -1 if the real file has to do. */
static int open_copy(int file, const PretendedFile *row, Scratch *scratch) {
    size_t length =
        row->rewrite ? read_whole(file, scratch) : read_stand_in(row->stand_in, scratch);
    begin_copy(scratch);
    if (!row->rewrite)
        put(scratch, scratch->text, scratch->text + length);
    for (const char *line = scratch->text, *end; row->rewrite && (end = strchr(line, '\n'));
         line = end + 1)
        row->rewrite(scratch, line, (size_t)(end + 1 - line));
    if (length > 0 && !scratch->has_failed && RAW_CALL(lseek, scratch->out, 0, SEEK_SET) == 0)
        return scratch->out;
    RAW_CALL(close, scratch->out);
    if (length > 0 || !row->rewrite) /* else it is about a process that has just gone */
        note_real_cpus(scratch->path);
    return -1;
}

static void find_path_of(int file, char *path, size_t size) {
    char link[32] = "";
    spell_number(stpcpy(link, "/proc/self/fd/"), (size_t)file);
    long length = RAW_CALL(readlinkat, AT_FDCWD, link, path, size - 1);
    path[length > 0 ? length : 0] = '\0';
}

/* The program may have given a relative path, so the kernel is asked for the whole one. */
static bool is_really(int file, const PretendedFile *row, Scratch *scratch) {
    find_path_of(file, scratch->path, sizeof scratch->path);
    return starts_with(scratch->path, row->folder) &&
           (row->may_be_deeper || strcmp(scratch->path + strlen(row->folder), row->name) == 0);
}

/* Does nothing if `other` is negative. */
static void move_onto(int file, int other) {
    if (other < 0)
        return;
    RAW_CALL(dup3, other, file, RAW_CALL(fcntl, file, F_GETFD) ? O_CLOEXEC : 0);
    RAW_CALL(close, other);
}

static void replace_file(int file, const PretendedFile *row) {
    Scratch *scratch = mmap(NULL, sizeof *scratch, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (scratch == MAP_FAILED)
        return;
    if (is_really(file, row, scratch) && descriptor_borrow()) {
        move_onto(file, open_copy(file, row, scratch));
        descriptor_return();
    }
    munmap(scratch, sizeof *scratch);
}

/* A thread's status tells the truth again once the window has closed and it has its CPUs back. */
static bool is_pretended(const PretendedFile *row) {
    if (row->rewrite != rewrite_affinity)
        return is_told_of_cpus();
    return is_pretending() && !shared->has_sandbox && shared->window != WINDOW_CLOSED;
}

void pretend_contents(int file, const char *path) {
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    for (const PretendedFile *row = FILES; row < FILES + COUNT_OF(FILES); row++) {
        if (*name != *row->name || strcmp(name, row->name) != 0 || !is_pretended(row))
            continue;
        Busy busy = busy_begin();
        replace_file(file, row);
        busy_end(busy);
    }
}

bool find_original_of(int file, OriginalPath *original) {
    if (!has_copied_file || file < 0 || shared->has_sandbox)
        return false;
    int error_number = errno;
    char *text = original->text;
    find_path_of(file, text, sizeof original->text);
    errno = error_number;
    if (!starts_with(text, PATH_OF_COPY))
        return false;
    text[strcspn(text, " ")] = '\0'; /* the kernel adds "(deleted)" */
    memmove(text, text + strlen(PATH_OF_COPY), strlen(text) + 1 - strlen(PATH_OF_COPY));
    return true;
}

static bool is_about_a_thread_that_has_gone(const char *path) {
    return strstr(path, "/status") && RAW_CALL(kill, id_in_status_path(path), 0) != 0 &&
           errno == ESRCH;
}

/* The real file of a thread that has gone cannot be read, and nor can a folder. */
void pretend_afresh(int file) {
    OriginalPath original;
    if (!find_original_of(file, &original))
        return;
    Busy busy = busy_begin();
    const char *path = is_about_a_thread_that_has_gone(original.text) ? "/proc" : original.text;
    if (descriptor_borrow()) {
        move_onto(file, (int)RAW_CALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC));
        descriptor_return();
        pretend_contents(file, path);
    }
    busy_end(busy);
}
