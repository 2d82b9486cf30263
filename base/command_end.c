#include "base/command_end.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

const char *const ENDING_NAMES[ENDING_COUNT + 1] = {
    [ENDING_UNKNOWN] = "unknown",         [ENDING_RUNNING] = "running",
    [ENDING_EXITED] = "exited",           [ENDING_KILLED] = "killed",
    [ENDING_INTERRUPTED] = "interrupted", [ENDING_STOPPED] = "stopped"};

CommandEnd command_end_from_wait(int status) {
    if (!WIFSIGNALED(status))
        return (CommandEnd){ENDING_EXITED, .status = (uint64_t)WEXITSTATUS(status)};
    uint32_t signal = (uint32_t)WTERMSIG(status);
    return (CommandEnd){ENDING_KILLED, 128 + signal, signal};
}

static bool is_crash(uint32_t signal) {
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
           signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

static const char *next_step(CommandEnd end) {
    if (end.how == ENDING_INTERRUPTED)
        return "let it run to its end, or give a server a window with --delay and --duration";
    if (end.signal == SIGKILL)
        return "if memory ran out, tell it of fewer CPUs with --as-cpus";
    if (end.signal == SIGPIPE)
        return "send its output to something that reads all of it";
    return end.how == ENDING_EXITED
               ? "mend that, or run it as sh -c 'COMMAND || true' if that status is normal"
               : "see that it runs well by itself, with as many threads";
}

static const char *what_happened(CommandEnd end, Arena *arena) {
    if (end.how == ENDING_EXITED)
        return arena_format(arena, "exited with an error, status %" PRIu64, end.status);
    const char *verb = end.how == ENDING_INTERRUPTED ? "was interrupted by"
                       : is_crash(end.signal)        ? "crashed with"
                                                     : "was killed by";
    const char *name = sigabbrev_np((int)end.signal);
    return name ? arena_format(arena, "%s signal %u (SIG%s)", verb, end.signal, name)
                : arena_format(arena, "%s signal %u", verb, end.signal);
}

char *describe_failure(CommandEnd end, Arena *arena) {
    const char *event = what_happened(end, arena);
    return event ? arena_format(
                       arena,
                       "the run failed: the command %s, so smpsim cannot tell how it scales; %s.",
                       event, next_step(end))
                 : NULL;
}
