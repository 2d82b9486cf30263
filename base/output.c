#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

static bool fail_to_write(const char *name, Error *error) {
    return FAIL(error, ERROR_SYSTEM, "%s: cannot write it: %s", name, strerror(errno));
}

/* Renaming onto one of these would replace the device, or cut off whoever has it open. */
static bool is_written_in_place(const char *path) {
    struct stat status;
    return strcmp(path, "/dev/stdout") == 0 || strcmp(path, "/dev/stderr") == 0 ||
           strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

/* Gives a file a name beside the target: the nameless one that is open, or else a new one. */
static int name_beside_target(Output *output, int nameless) {
    int folder_length = (int)(file_name_of(output->target) - output->target);
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", nameless);
    for (unsigned attempt = 0;; attempt++) {
        char *path;
        if (asprintf(&path, "%.*s.smpsim-%d-%u", folder_length, output->target, getpid(), attempt) <
            0)
            return -1;
        int result = nameless >= 0 ? linkat(AT_FDCWD, link, AT_FDCWD, path, AT_SYMLINK_FOLLOW)
                                   : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (result >= 0) {
            output->temporary = path;
            return result;
        }
        free(path);
        if (errno != EEXIST)
            return -1;
    }
}

/* A file with no name leaves nothing behind, however smpsim ends. Not every file system has them.
 */
static int create_beside_target(Output *output) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(file_name_of(output->target) - output->target),
             output->target);
    int nameless = access("/proc/self/fd", X_OK) == 0
                       ? open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666)
                       : -1;
    return nameless >= 0 ? nameless : name_beside_target(output, -1);
}

/* A link is followed, and an existing file keeps its permissions. */
static FILE *open_temporary(Output *output, const char *path) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && S_ISDIR(old.st_mode)) {
        errno = EISDIR;
        return NULL;
    }
    if (exists && access(path, W_OK) != 0)
        return NULL;
    output->target = exists ? realpath(path, NULL) : strdup(path);
    int descriptor = output->target ? create_beside_target(output) : -1;
    if (descriptor < 0)
        return NULL;
    if (exists)
        fchmod(descriptor, old.st_mode & 0777);
    FILE *stream = fdopen(descriptor, "w");
    if (!stream)
        close(descriptor);
    return stream;
}

bool output_open(Output *output, const char *path, FILE *usual, Error *error) {
    *output = (Output){.stream = usual,
                       .name = path              ? path
                               : usual == stdout ? "standard output"
                                                 : "standard error"};
    if (path)
        output->stream =
            is_written_in_place(path) ? fopen(path, "ae") : open_temporary(output, path);
    if (output->stream)
        return true;
    fail_to_write(path, error);
    output_discard(output);
    return false;
}

bool output_check(const char *path, Error *error) {
    if (!path || is_written_in_place(path))
        return true;
    Output output;
    if (!output_open(&output, path, NULL, error))
        return false;
    output_discard(&output);
    return true;
}

char *free_name_beside(const char *path, const char *ending) {
    for (unsigned attempt = 0;; attempt++) {
        char *name;
        if (asprintf(&name, "%s%s%.0u", path, ending, attempt) < 0)
            return NULL;
        if (lstat(name, &(struct stat){0}) != 0)
            return name;
        free(name);
    }
}

bool output_replaces_data(const Output *output) {
    struct stat old;
    return output->target && stat(output->target, &old) == 0 && old.st_size > 0;
}

bool output_spare_old_file(Output *output, const char *ending) {
    if (!output_replaces_data(output))
        return true;
    char *path = free_name_beside(output->target, ending);
    if (!path)
        return false;
    free(output->target);
    output->name = output->target = path;
    return true;
}

void output_discard(Output *output) {
    if (output->stream && output->stream != stdout && output->stream != stderr)
        fclose(output->stream);
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    free(output->target);
    *output = (Output){0};
}

bool output_commit(Output *output, Error *error) {
    bool is_whole = fflush(output->stream) == 0 && !ferror(output->stream);
    int descriptor = fileno(output->stream);
    if (is_whole && output->target)
        is_whole = fsync(descriptor) == 0 &&
                   (output->temporary || name_beside_target(output, descriptor) == 0) &&
                   rename(output->temporary, output->target) == 0;
    if (is_whole) {
        free(output->temporary);
        output->temporary = NULL;
    } else {
        fail_to_write(output->name, error);
    }
    output_discard(output);
    return is_whole;
}

bool output_finish(Output *output, bool is_whole, Error *error) {
    if (is_whole)
        return output_commit(output, error);
    output_discard(output);
    return false;
}

const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

FILE *output_open_scratch(Error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/smpsim-XXXXXX", temporary_folder());
    int descriptor = mkostemp(path, O_CLOEXEC);
    FILE *stream = descriptor >= 0 ? fdopen(descriptor, "w") : NULL;
    if (!stream)
        fail_to_write(temporary_folder(), error);
    if (descriptor >= 0)
        unlink(path);
    if (descriptor >= 0 && !stream)
        close(descriptor);
    return stream;
}
