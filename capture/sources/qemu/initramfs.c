#include "capture/sources/qemu/initramfs.h"

#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/layout.h"
#include "base/output.h"
#include "base/text.h"
#include "capture/launch/executable.h"
#include "capture/launch/locate.h"
#include "capture/sources/qemu/errand.h"

/* Each needs only earlier ones. A kernel may have any of them built in. */
static const char *const MODULES[] = {"virtio_ring",
                                      "virtio",
                                      "virtio_pci_modern_dev",
                                      "virtio_pci_legacy_dev",
                                      "virtio_pci",
                                      "netfs",
                                      "fscache",
                                      "9pnet",
                                      "9pnet_virtio",
                                      "9p",
                                      "configfs",
                                      "null_blk"};

typedef struct {
    FILE *out;
    Prose errand;
    Arena arena;
    Error *error;
} Archive;

static void pad(FILE *out) {
    while (ftell(out) % 4 != 0)
        fputc(0, out);
}

/* In cpio's "new ASCII" format. */
static void put_header(FILE *out, const char *name, size_t size) {
    fprintf(out, "070701%08x%08x%016x%08x%08x%08zx%032x%08zx%08x%s%c", 0, S_IFREG | 0755, 0, 1, 0,
            size, 0, strlen(name) + 1, 0, name, 0);
    pad(out);
}

static bool put_file(Archive *archive, const char *name, const char *path) {
    FILE *file = fopen(path, "rbe");
    struct stat status;
    if (!file || fstat(fileno(file), &status) != 0)
        return FAIL(archive->error, ERROR_SYSTEM, "%s: cannot read it: %s", path, strerror(errno));
    put_header(archive->out, name, (size_t)status.st_size);
    char block[1 << 16];
    for (size_t got; (got = fread(block, 1, sizeof block, file)) > 0;)
        fwrite(block, 1, got, archive->out);
    fclose(file);
    pad(archive->out);
    return true;
}

static void put_part(Archive *archive, ErrandPart part, const char *text) {
    fprintf(archive->errand.out, "%c%s%c", part, text, 0);
}

/* A bzImage's header points to its release. A bare ELF file gives "", which stands for any. */
static bool read_release(const char *image, char release[128], Error *error) {
    enum { SETUP = 0x200, MAGIC = 0x202, RELEASE_POINTER = 0x20e };
    unsigned char head[SETUP + UINT16_MAX + 2] = {0};
    FILE *file = fopen(image, "rbe");
    if (!file)
        return FAIL(error, ERROR_INPUT, "%s: cannot open it: %s" HOW_TO_GET_A_KERNEL, image,
                    strerror(errno));
    size_t got = fread(head, 1, sizeof head - 1, file);
    fclose(file);
    bool is_elf = got > SETUP && memcmp(head, "\177ELF", 4) == 0;
    if (!is_elf && (got <= RELEASE_POINTER || memcmp(head + MAGIC, "HdrS", 4) != 0))
        return FAIL(error, ERROR_INPUT,
                    "%s: it is not a Linux kernel for x86-64" HOW_TO_GET_A_KERNEL, image);
    const char *text =
        (char *)head + SETUP + head[RELEASE_POINTER] + (head[RELEASE_POINTER + 1] << 8);
    snprintf(release, 128, "%.*s", is_elf ? 0 : (int)strcspn(text, " "), text);
    return true;
}

static void note_module(const FTSENT *file, Arena *arena, const char **paths) {
    for (size_t i = 0; i < COUNT_OF(MODULES); i++) {
        size_t length = strlen(MODULES[i]);
        if (strncmp(file->fts_name, MODULES[i], length) == 0 &&
            strncmp(file->fts_name + length, ".ko", 3) == 0)
            paths[i] = arena_format(arena, "%s", file->fts_path);
    }
}

/* An unpacked package has no index of its modules. Debian keeps its newer images among them. */
static bool put_modules(Archive *archive, const char *image) {
    char release[128];
    if (!read_release(image, release, archive->error))
        return false;
    int length = (int)(file_name_of(image) - image);
    char *folders[] = {
        arena_format(&archive->arena, "%.*s../lib/modules/%s", length, image, release),
        arena_format(&archive->arena, "%.*s../usr/lib/modules/%s", length, image, release),
        arena_format(&archive->arena, "%.*s../%s/kernel", length, image, release), NULL};
    FTS *tree =
        folders[0] ? fts_open(folders, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL) : NULL;
    if (!tree)
        return FAIL_NO_MEMORY(archive->error);
    const char *paths[COUNT_OF(MODULES)] = {0};
    for (const FTSENT *file; (file = fts_read(tree));)
        note_module(file, &archive->arena, paths);
    fts_close(tree);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (paths[i] && !put_file(archive, file_name_of(paths[i]), paths[i]))
            return false;
        if (paths[i])
            put_part(archive, PART_MODULE, file_name_of(paths[i]));
    }
    return true;
}

/* The guest makes sure that it can see this, if it is a file of the host's. */
static void make_visible(Archive *archive, const char *name) {
    char path[PATH_MAX];
    if (realpath(name, path))
        put_part(archive, PART_VISIBLE, path);
    if (name[0] == '/' && access(name, F_OK) == 0)
        put_part(archive, PART_VISIBLE, name);
}

static bool input_comes_within(int ms) {
    return poll(&(struct pollfd){STDIN_FILENO, .events = POLLIN}, 1, ms) > 0;
}

/* Returns why it could not be kept, or NULL. */
static const char *spool_input(FILE *spool) {
    enum { MOST_PIPED_BYTES = 1 << 29, LONGEST_SILENCE_MS = 10000 };
    char block[1 << 16];
    while (input_comes_within(LONGEST_SILENCE_MS)) {
        ssize_t got = read(STDIN_FILENO, block, sizeof block);
        if (got < 0 || fwrite(block, 1, (size_t)got, spool) < (size_t)got || fflush(spool) != 0)
            return strerror(errno);
        if (got == 0)
            return NULL;
        if (ftell(spool) > MOST_PIPED_BYTES)
            return "it is over 512 MB";
    }
    return "it has been silent for 10 s, and has not ended";
}

/* A pipe that stays silent may only have been left open. The command cannot read that one, and so
 * does not take it for empty. */
static bool put_piped_input(Archive *archive) {
    enum { PATIENCE_MS = 2000 };
    if (!input_comes_within(PATIENCE_MS))
        return true;
    FILE *spool = output_open_scratch(archive->error);
    if (!spool)
        return false;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(spool));
    const char *problem = spool_input(spool);
    bool is_kept = problem ? FAIL(archive->error, ERROR_INPUT,
                                  "standard input: cannot keep it for the guest: %s; give a file "
                                  "with <, or </dev/null",
                                  problem)
                           : put_file(archive, PIPED_FILE, path);
    fclose(spool);
    put_part(archive, PART_INPUT, PIPED_FILE);
    return is_kept;
}

static bool put_input(Archive *archive) {
    char path[PATH_MAX];
    struct stat status = {0};
    fstat(STDIN_FILENO, &status);
    if (S_ISREG(status.st_mode) && realpath("/proc/self/fd/0", path)) {
        make_visible(archive, path);
        put_part(archive, PART_INPUT, path);
    } else if (S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) {
        return put_piped_input(archive);
    } else {
        put_part(archive, PART_INPUT, "/dev/null");
    }
    return true;
}

static bool put_command(Archive *archive, char *const *command) {
    char folder[PATH_MAX];
    char program[PATH_MAX];
    if (!getcwd(folder, sizeof folder))
        return FAIL(archive->error, ERROR_SYSTEM, "cannot find the current folder: %s",
                    strerror(errno));
    if (!locate_command(command[0], program, sizeof program))
        return FAIL(archive->error, errno == ENOENT ? ERROR_NO_COMMAND : ERROR_CANNOT_RUN,
                    "%s: cannot run it: %s", command[0], strerror(errno));
    make_visible(archive, folder);
    make_visible(archive, program);
    put_part(archive, PART_FOLDER, folder);
    put_part(archive, PART_PROGRAM, program);
    for (char *const *argument = command; *argument; argument++) {
        make_visible(archive, *argument);
        put_part(archive, PART_ARGUMENT, *argument);
    }
    return put_input(archive);
}

/* The host's folder for temporary files may be read-only in the guest. */
static void put_variables(Archive *archive, const char *marks) {
    const char *others = getenv("LD_PRELOAD");
    make_visible(archive, marks);
    fprintf(archive->errand.out, "%cLD_PRELOAD=%s %s%c", PART_VARIABLE, marks, others ? others : "",
            0);
    for (char **variable = environ; *variable; variable++)
        if (!matches_pattern("LD_PRELOAD=*", *variable) && !matches_pattern("TMPDIR=*", *variable))
            put_part(archive, PART_VARIABLE, *variable);
}

static bool put_contents(Archive *archive, const char *image, char *const *command) {
    const char *init = locate_helper("smpsim-guest", &archive->arena, archive->error);
    const char *marks =
        init ? locate_helper("smpsim-marks.so", &archive->arena, archive->error) : NULL;
    if (!marks || !put_file(archive, "init", init) || !put_modules(archive, image) ||
        !put_command(archive, command))
        return false;
    put_variables(archive, marks);
    return true;
}

bool initramfs_write(FILE *out, const char *image, char *const *command, Error *error) {
    Archive archive = {out, .error = error};
    if (!prose_open(&archive.errand))
        return FAIL_NO_MEMORY(error);
    bool is_whole = put_contents(&archive, image, command);
    char *errand = prose_close(&archive.errand);
    if (errand) {
        put_header(out, ERRAND_FILE, archive.errand.length);
        fwrite(errand, 1, archive.errand.length, out);
        pad(out);
        put_header(out, "TRAILER!!!", 0);
    }
    free(errand);
    arena_free(&archive.arena);
    return is_whole && (errand || FAIL_NO_MEMORY(error));
}
