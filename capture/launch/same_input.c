#include "capture/launch/same_input.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/output.h"

enum { BLOCK_BYTES = 1 << 16, END_OF_INPUT_KEY = 4 };

static bool is_standard_input(const struct stat *status) {
    struct stat own;
    return fstat(STDIN_FILENO, &own) == 0 && own.st_dev == status->st_dev &&
           own.st_ino == status->st_ino;
}

/* As /dev/stdout and the shell's >(...) are. */
static bool is_inherited_for_writing(const char *path) {
    struct stat link;
    return strcmp(path, "/dev/stdout") == 0 || strcmp(path, "/dev/stderr") == 0 ||
           (lstat(path, &link) == 0 && S_ISLNK(link.st_mode) && !(link.st_mode & S_IRUSR));
}

static bool add_named_file(SameInput *input, const char *path, Error *error) {
    InputFile file = {path, .descriptor = -1};
    if (stat(path, &file.before) != 0 || is_inherited_for_writing(path))
        return true;
    if (S_ISFIFO(file.before.st_mode) && !is_standard_input(&file.before))
        return FAIL(error, ERROR_INPUT,
                    "%s is a pipe, so only the first run could read it; save it to a file first",
                    path);
    if (!S_ISREG(file.before.st_mode))
        return true;
    file.reading_watch =
        inotify_add_watch(input->readings, path, IN_ACCESS | IN_CLOSE_NOWRITE | IN_ONESHOT);
    file.writing_watch =
        inotify_add_watch(input->writings, path, IN_MODIFY | IN_ATTRIB | IN_ONESHOT);
    file.was_read = file.reading_watch < 0;
    return ARRAY_PUSH(input->files, file) || FAIL_NO_MEMORY(error);
}

/* MAKEFLAGS has it as --jobserver-auth=3,4. */
static bool is_jobserver(int descriptor) {
    const char *flags = getenv("MAKEFLAGS");
    const char *option = flags ? strstr(flags, "--jobserver-") : NULL;
    const char *value = option ? strchr(option, '=') : NULL;
    return value && strtol(value + 1, NULL, 10) == descriptor;
}

/* A socket is no input unless something waits in it: editors leave theirs open in every shell. */
static bool is_read_only_once(int descriptor, const struct stat *status) {
    int waiting = 0;
    if (S_ISSOCK(status->st_mode))
        return ioctl(descriptor, FIONREAD, &waiting) == 0 && waiting > 0;
    return S_ISFIFO(status->st_mode) && !is_jobserver(descriptor);
}

static bool add_inherited_file(SameInput *input, int descriptor, Error *error) {
    InputFile file = {.descriptor = descriptor, .offset = lseek(descriptor, 0, SEEK_CUR)};
    int access = fcntl(descriptor, F_GETFL) & O_ACCMODE;
    bool is_other = descriptor > STDERR_FILENO && access != O_WRONLY;
    if ((descriptor != STDIN_FILENO && !is_other) || fcntl(descriptor, F_GETFD) != 0 ||
        fstat(descriptor, &file.before) != 0)
        return true;
    if (is_other && is_read_only_once(descriptor, &file.before))
        return FAIL(error, ERROR_INPUT,
                    "descriptor %d is a pipe or a socket, so only the first run could read it; "
                    "save its data to a file first, or close it with %d<&-",
                    descriptor, descriptor);
    if (!S_ISREG(file.before.st_mode) || (is_other && access != O_RDONLY))
        return true;
    file.name = arena_format(&input->arena, "on descriptor %d", descriptor);
    file.was_read = true;
    return (file.name && ARRAY_PUSH(input->files, file)) || FAIL_NO_MEMORY(error);
}

static bool add_inherited_files(SameInput *input, Error *error) {
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return FAIL(error, ERROR_SYSTEM, "cannot list its open files: %s", strerror(errno));
    bool is_done = true;
    for (const struct dirent *entry; is_done && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            is_done = add_inherited_file(input, (int)strtol(entry->d_name, NULL, 10), error);
    closedir(folder);
    return is_done;
}

bool same_input_open(SameInput *input, char *const *command, Error *error) {
    *input = (SameInput){.is_terminal = isatty(STDIN_FILENO)};
    bool is_stream =
        input->is_terminal || (lseek(STDIN_FILENO, 0, SEEK_CUR) < 0 && errno == ESPIPE);
    input->readings = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    input->writings = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    for (char *const *word = command + 1; *word; word++) {
        const char *equals = strchr(*word, '=');
        if (!add_named_file(input, *word, error) ||
            (equals && !add_named_file(input, equals + 1, error)))
            return false;
    }
    return add_inherited_files(input, error) &&
           (!is_stream || (input->spool = output_open_scratch(error)));
}

/* Returns false if the run has ended first, or the command has closed its input. */
static bool await(const SameInput *input, int file, short event) {
    struct pollfd files[] = {{input->stop_signal, .events = POLLIN}, {file, .events = event}};
    return TEMP_FAILURE_RETRY(poll(files, COUNT_OF(files), -1)) > 0 && !files[0].revents &&
           (event == POLLIN || files[1].revents == POLLOUT);
}

static bool pass_on(const SameInput *input, const char *bytes, size_t count) {
    for (size_t done = 0; done < count;) {
        ssize_t written = write(input->to_command, bytes + done, count - done);
        if (written < 0 && (errno != EAGAIN || !await(input, input->to_command, POLLOUT)))
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

/* This run gets the bytes even if they cannot be kept. A terminal refuses a job in the background,
 * which is no end of its input. */
static ssize_t read_and_keep(SameInput *input, char *block) {
    ssize_t count;
    do
        count = await(input, STDIN_FILENO, POLLIN) ? read(STDIN_FILENO, block, BLOCK_BYTES) : -2;
    while (count == -1 && errno == EAGAIN);
    input->has_ended = count == 0 || (count == -1 && !input->is_terminal);
    if (count <= 0)
        return 0;
    if (fwrite(block, 1, (size_t)count, input->spool) < (size_t)count || fflush(input->spool) != 0)
        input->spool_problem = errno;
    input->spooled_bytes += count;
    return count;
}

static void *relay(void *argument) {
    SameInput *input = argument;
    char block[BLOCK_BYTES];
    for (off_t sent = 0; sent < input->spooled_bytes || !input->has_ended;) {
        ssize_t count = sent < input->spooled_bytes
                            ? pread(fileno(input->spool), block, sizeof block, sent)
                            : read_and_keep(input, block);
        if (count <= 0 || !pass_on(input, block, (size_t)count))
            break;
        sent += count;
    }
    if (input->has_ended && input->is_terminal) { /* the first only ends an unfinished line */
        pass_on(input, (const char[]){END_OF_INPUT_KEY, END_OF_INPUT_KEY}, 2);
    } else if (input->has_ended) {
        close(input->to_command);
        input->to_command = -1;
    }
    return NULL;
}

/* Programs behave otherwise at a terminal, so one stands in for the user's, which has already
 * echoed and edited each line. */
static bool open_channel(bool is_terminal, int ends[2]) {
    if (!is_terminal)
        return pipe2(ends, O_CLOEXEC) == 0;
    struct termios lines = {.c_cflag = CS8 | CREAD | B38400,
                            .c_lflag = ICANON,
                            .c_cc = {[VEOF] = END_OF_INPUT_KEY, [VMIN] = 1}};
    return openpty(&ends[1], &ends[0], NULL, &lines, NULL) == 0 &&
           fcntl(ends[0], F_SETFD, FD_CLOEXEC) == 0 && fcntl(ends[1], F_SETFD, FD_CLOEXEC) == 0;
}

static int start_relay(SameInput *input) {
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    int problem = pthread_create(&input->relay, NULL, relay, input);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return problem;
}

bool same_input_begin_run(SameInput *input, int *file, Error *error) {
    *file = -1;
    for (size_t i = 0; i < input->files.count; i++)
        if (input->files.items[i].descriptor >= 0)
            lseek(input->files.items[i].descriptor, input->files.items[i].offset, SEEK_SET);
    if (!input->spool)
        return true;
    int ends[2] = {-1, -1};
    input->stop_signal = eventfd(0, EFD_CLOEXEC);
    bool is_open = input->stop_signal >= 0 && open_channel(input->is_terminal, ends) &&
                   fcntl(ends[1], F_SETFL, O_NONBLOCK) == 0;
    input->to_command = ends[1];
    int problem = is_open ? start_relay(input) : errno;
    if (problem) {
        close(ends[0]);
        close(ends[1]);
        close(input->stop_signal);
        return FAIL(error, ERROR_SYSTEM, "smpsim: cannot pass on standard input: %s",
                    strerror(problem));
    }
    *file = ends[0];
    input->is_relaying = true;
    return true;
}

void same_input_end_run(SameInput *input) {
    if (!input->is_relaying)
        return;
    eventfd_write(input->stop_signal, 1);
    pthread_join(input->relay, NULL);
    close(input->stop_signal);
    if (input->to_command >= 0)
        close(input->to_command);
    input->is_relaying = false;
    input->has_ended |= input->is_terminal; /* nobody would know that a later run waits for more */
}

/* Of the next event, or -1. An event about a file has no name after it. */
static int next_watch(int events) {
    struct inotify_event event;
    while (read(events, &event, sizeof event) == sizeof event)
        if (event.mask & IN_ALL_EVENTS)
            return event.wd;
    return -1;
}

static void note_uses(SameInput *input) {
    InputFile *end = input->files.items + input->files.count;
    for (int watch; (watch = next_watch(input->readings)) >= 0;)
        for (InputFile *file = input->files.items; file < end; file++)
            file->was_read |= file->reading_watch == watch;
    for (int watch; (watch = next_watch(input->writings)) >= 0;)
        for (InputFile *file = input->files.items; file < end; file++)
            file->was_written |= file->writing_watch == watch;
}

/* A file that was written without being read is an output. One that changed with neither was
 * mapped, and may well have been read. */
static bool is_changed_input(const InputFile *file) {
    struct stat now;
    if ((file->descriptor < 0 ? stat(file->name, &now) : fstat(file->descriptor, &now)) != 0)
        return true;
    bool has_changed = now.st_size != file->before.st_size ||
                       now.st_mtim.tv_sec != file->before.st_mtim.tv_sec ||
                       now.st_mtim.tv_nsec != file->before.st_mtim.tv_nsec;
    return has_changed && (file->was_read || !file->was_written);
}

const char *same_input_obstacle(SameInput *input) {
    const char *reason = "";
    if (input->spool_problem)
        reason = arena_format(&input->arena, "its input could not be kept in %s: %s",
                              temporary_folder(), strerror(input->spool_problem));
    note_uses(input);
    for (size_t i = 0; i < input->files.count; i++)
        if (is_changed_input(&input->files.items[i]))
            reason = arena_format(&input->arena, "it changed or removed its own input %s",
                                  input->files.items[i].name);
    return !reason ? "memory ran out" : *reason ? reason : NULL;
}

void same_input_close(SameInput *input) {
    if (input->spool)
        fclose(input->spool);
    if (input->readings >= 0)
        close(input->readings);
    if (input->writings >= 0)
        close(input->writings);
    free(input->files.items);
    arena_free(&input->arena);
}
