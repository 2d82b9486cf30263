#include "capture/sources/supervisor/start.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/launch/executable.h"
#include "capture/sources/supervisor/calls.h"
#include "capture/sources/supervisor/threads.h"

#define REFUSAL "%s: smpsim has not run it, since "

static bool check_command(const char *command, Error *error) {
    char path[PATH_MAX];
    const char *obstacle =
        locate_command(command, path, sizeof path) ? tracing_obstacle(path) : NULL;
    if (obstacle)
        return FAIL(error, ERROR_INPUT, REFUSAL "it %s", command, obstacle);
    if (!supervisor_exists())
        return FAIL(error, ERROR_INPUT, REFUSAL "supervising needs x86-64, and a build with Zydis",
                    command);
    return access("/proc/self/schedstat", R_OK) == 0 ||
           FAIL(error, ERROR_SYSTEM,
                REFUSAL "supervising needs /proc/PID/schedstat, which this system lacks", command);
}

/* It waits to be traced, and ends with the error's number if it cannot run the command. */
static _Noreturn void become_command(const Supervisor *supervisor, const int gate[2], int input) {
    close(gate[1]);
    if (read(gate[0], &(char){0}, 1) != 1)
        _exit(EPERM);
    if (input >= 0)
        dup2(input, STDIN_FILENO);
    sigprocmask(SIG_SETMASK, &supervisor->child.old_mask, NULL);
    execvp(supervisor->wanted.command[0], supervisor->wanted.command);
    _exit(errno);
}

/* Returns false if it has ended instead. */
static bool run_to_exec(pid_t id, int *status) {
    while (waitpid(id, status, __WALL) == id && WIFSTOPPED(*status)) {
        if (*status >> 16 == PTRACE_EVENT_EXEC)
            return true;
        ptrace(PTRACE_CONT, id, 0, (long)(*status >> 16 ? 0 : WSTOPSIG(*status)));
    }
    return false;
}

static bool fail_to_start(const char *command, int status, Error *error) {
    int problem = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
    return FAIL(error, problem == ENOENT ? ERROR_NO_COMMAND : ERROR_CANNOT_RUN,
                "%s: cannot run it: %s", command, strerror(problem));
}

static bool follow_exec(Supervisor *supervisor, Error *error) {
    pid_t id = supervisor->child.id;
    struct __ptrace_syscall_info unused;
    bool is_known = ptrace(PTRACE_GET_SYSCALL_INFO, id, sizeof unused, &unused) > 0;
    Tracee *thread = is_known ? thread_add(supervisor, id) : NULL;
    if (!thread) {
        kill(id, SIGKILL);
        waitpid(id, NULL, __WALL);
        return is_known ? FAIL_NO_MEMORY(error)
                        : FAIL(error, ERROR_SYSTEM, REFUSAL "supervising needs Linux 5.3 or later",
                               supervisor->wanted.command[0]);
    }
    process_begin_image(supervisor, thread->process, NULL);
    thread->call = (Call){{.number = SYS_execve}, .is_active = true};
    thread->call.traits = call_traits(&thread->call.asked);
    thread->state = THREAD_READY;
    thread_kernel_state(thread);
    return true;
}

/* If smpsim is killed, the kernel kills all that it traces. */
static bool trace_child(Supervisor *supervisor, int gate, Error *error) {
    const long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                         PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
    Child *child = &supervisor->child;
    const char *command = supervisor->wanted.command[0];
    int problem =
        ptrace(PTRACE_SEIZE, child->id, 0, options) == 0 && write(gate, "", 1) == 1 ? 0 : errno;
    close(gate);
    int status = 0;
    if (run_to_exec(child->id, &status))
        return follow_exec(supervisor, error);
    return problem ? FAIL(error, ERROR_SYSTEM,
                          REFUSAL "the system refuses ptrace: %s; run smpsim outside any debugger, "
                                  "with kernel.yama.ptrace_scope at 1 or less",
                          command, strerror(problem))
                   : fail_to_start(command, status, error);
}

bool start_traced(Supervisor *supervisor, Error *error) {
    Child *child = &supervisor->child;
    int input = -1;
    int gate[2];
    child->input = supervisor->wanted.input;
    if (!check_command(supervisor->wanted.command[0], error) ||
        (child->input && !same_input_begin_run(child->input, &input, error)))
        return false;
    child->began_ns = real_now();
    bool has_gate = pipe2(gate, O_CLOEXEC) == 0;
    if (has_gate && (child->id = fork()) == 0)
        become_command(supervisor, gate, input);
    int problem = errno;
    sigpending(&child->early_signals);
    if (input >= 0)
        close(input);
    if (has_gate)
        close(gate[0]);
    if (has_gate && child->id > 0)
        return trace_child(supervisor, gate[1], error);
    if (has_gate)
        close(gate[1]);
    return FAIL(error, ERROR_SYSTEM, "%s: cannot run it: %s", supervisor->wanted.command[0],
                strerror(problem));
}
