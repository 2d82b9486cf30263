#include "capture/launch/child.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/ctrl_c.h"
#include "capture/arch/clocks.h"
#include "capture/launch/executable.h"
#include "capture/launch/host.h"

static sigset_t handled_signals(void) {
    static const int numbers[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&set, numbers[i]);
    return set;
}

void child_init(Child *child) {
    *child = (Child){0};
    sigset_t handled = handled_signals();
    signal(SIGCHLD, SIG_DFL); /* were it ignored, the command's status would be lost */
    sigprocmask(SIG_BLOCK, &handled, &child->old_mask);
}

/* As a shell does, it takes a file that has no "#!" line and is no program for a shell script. */
static int spawn_as_shell_would(pid_t *child, const posix_spawn_file_actions_t *actions,
                                const posix_spawnattr_t *attributes, char *const *command,
                                char **environment) {
    int problem = posix_spawnp(child, command[0], actions, attributes, command, environment);
    char path[PATH_MAX];
    if (problem != ENOEXEC || executable_of(command[0]).linkage != LINKED_UNKNOWN ||
        !locate_command(command[0], path, sizeof path))
        return problem;
    size_t count = 1;
    while (command[count])
        count++;
    char **words = calloc(count + 2, sizeof *words);
    if (!words)
        return ENOMEM;
    words[0] = "/bin/sh";
    words[1] = path;
    memcpy(words + 2, command + 1, count * sizeof *words);
    problem = posix_spawn(child, words[0], actions, attributes, words, environment);
    free(words);
    return problem;
}

/* Threads are sampled at the kernel's ticks. On a busy CPU, one whose turn begins at a tick and is
 * much shorter would never meet the next. */
static Scheduling lengthen_turns(void) {
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return host_set_turn(
        (uint64_t)fmax(0.95 * (double)tick.tv_nsec, (double)host_scheduling().slice_ns));
}

/* A child inherits its parent's CPUs and turns, so ours are changed while it starts. */
bool child_start(Child *child, ChildOptions options, Error *error) {
    child->input = options.input;
    int input = -1;
    if (options.input && !same_input_begin_run(options.input, &input, error))
        return false;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &child->old_mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (options.discards_output)
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    if (input >= 0)
        posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    cpu_set_t all = host_allowed_cpus();
    cpu_set_t some = options.cpus ? host_best_cpus(options.cpus) : all;
    sched_setaffinity(0, sizeof some, &some);
    Scheduling usual = options.is_sampled ? lengthen_turns() : (Scheduling){0};
    child->began_ns = clock_ns(CLOCK_MONOTONIC);
    int problem = spawn_as_shell_would(&child->id, &actions, &attributes, options.command,
                                       options.environment);
    sigpending(&child->early_signals);
    sched_setaffinity(0, sizeof all, &all);
    host_restore_turn(usual);
    if (input >= 0)
        close(input);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return problem == 0 || FAIL(error, problem == ENOENT ? ERROR_NO_COMMAND : ERROR_CANNOT_RUN,
                                "%s: cannot run it: %s", options.command[0], strerror(problem));
}

/* A signal that smpsim was started to ignore, as under nohup, asks nothing. */
static void take_signal(Child *child, const siginfo_t *details) {
    int number = details->si_signo;
    struct sigaction action;
    if (number == SIGCHLD || sigaction(number, NULL, &action) != 0)
        return;
    bool asks_to_end = number != SIGUSR1 && number != SIGUSR2 && action.sa_handler != SIG_IGN;
    if (asks_to_end && !child->interrupting_signal)
        child->interrupting_signal = number;
    ctrl_c_note(details);
    /* The terminal has sent its own to the command too, if that had been started. */
    bool came_early = sigismember(&child->early_signals, number);
    sigdelset(&child->early_signals, number);
    if (!child->has_ended && (details->si_code != SI_KERNEL || came_early))
        kill(child->id, number);
}

/* A signal from the terminal may have ended the command before smpsim has taken its own. */
void child_note_end(Child *child, int wait_status) {
    child->wait_status = wait_status;
    child->ended_ns = clock_ns(CLOCK_MONOTONIC);
    child->has_ended = true;
    sigset_t handled = handled_signals();
    for (siginfo_t details; sigtimedwait(&handled, &details, &(struct timespec){0}) > 0;)
        take_signal(child, &details);
    if (child->input)
        same_input_end_run(child->input);
}

static void reap(Child *child) {
    int status;
    if (!child->has_ended && wait4(child->id, &status, WNOHANG, &child->usage) > 0)
        child_note_end(child, status);
}

double child_age_ns(const Child *child) {
    return (double)(clock_ns(CLOCK_MONOTONIC) - child->began_ns);
}

void child_await_signal(Child *child, double patience_ns) {
    sigset_t handled = handled_signals();
    double ns = fmin(fmax(patience_ns, 0), 1e12);
    siginfo_t details;
    if (sigtimedwait(&handled, &details,
                     &(struct timespec){(time_t)(ns / 1e9), (long)fmod(ns, 1e9)}) > 0)
        take_signal(child, &details);
}

bool child_wait(Child *child, double until_ns) {
    for (reap(child); !child->has_ended; reap(child)) {
        double left_ns = until_ns - child_age_ns(child);
        child_await_signal(child, left_ns);
        if (left_ns <= 0)
            return false;
    }
    return true;
}

/* A program that handles such a signal often exits with the status that it would have given. */
static bool is_status_of_a_stop(uint64_t status) {
    return status == 128 + SIGINT || status == 128 + SIGTERM || status == 128 + SIGHUP ||
           status == 128 + SIGQUIT || status == 128 + SIGKILL;
}

CommandEnd child_end(const Child *child) {
    CommandEnd end = child->has_ended ? command_end_from_wait(child->wait_status)
                                      : (CommandEnd){.how = ENDING_RUNNING};
    uint32_t interruption = (uint32_t)child->interrupting_signal;
    if (!child->has_outlived_window)
        return interruption ? (CommandEnd){ENDING_INTERRUPTED, end.status, interruption} : end;
    if (child->has_ended && (interruption || is_status_of_a_stop(end.status)))
        end.how = ENDING_STOPPED;
    return end;
}

void child_free(Child *child) {
    if (child->input)
        same_input_end_run(child->input);
    sigset_t handled = handled_signals();
    while (sigtimedwait(&handled, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &child->old_mask, NULL);
}
