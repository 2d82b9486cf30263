#include "capture/valgrind/tracing.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/locate.h"
#include "capture/names/naming.h"
#include "capture/valgrind/transcript.h"
#include "capture/watch.h"

#define TRACER_PLATFORM "-amd64-linux"

enum { MESSAGES_AT_ONCE = 4096, PIPE_BYTES = 1 << 20 };

typedef struct {
    Transcript transcript;
    int pipe[2];
    WireMessage messages[MESSAGES_AT_ONCE];
} Listener;

/* It reads to the end even after a failure, so that the command can finish. */
static void *listen_to_tracer(void *argument) {
    Listener *listener = argument;
    char *bytes = (char *)listener->messages;
    for (size_t filled = 0;;) {
        ssize_t got = read(listener->pipe[0], bytes + filled, sizeof listener->messages - filled);
        if (got == 0 || (got < 0 && errno != EINTR))
            return NULL;
        filled += got > 0 ? (size_t)got : 0;
        size_t whole = filled / sizeof(WireMessage);
        for (size_t i = 0; i < whole && !listener->transcript.has_failed; i++)
            transcript_add(&listener->transcript, &listener->messages[i]);
        filled %= sizeof(WireMessage);
        memmove(bytes, &listener->messages[whole], filled);
    }
}

static char *routine_option(const Routine *routine, Arena *arena) {
    const char *option = routine->is_own                 ? "own-lock"
                         : routine->deed == DOES_LOCKING ? "glibc-lock"
                                                         : "glibc-call";
    return arena_format(arena, "--%s=%s", option, routine->name);
}

/* Valgrind only looks for tools in its own folder, so the tool's name climbs out of it. Fair
 * scheduling makes a thread that yields really give way. */
static char **make_command(TracingOptions options, const char *tool, int pipe, Arena *arena) {
    char *const fixed[] = {"valgrind",
                           "--command-line-only=yes",
                           "--quiet",
                           "--vgdb=no",
                           "--fair-sched=yes",
                           "--trace-children=yes",
                           "--run-libc-freeres=no",
                           "--run-cxx-freeres=no",
                           "--max-threads=4200",
                           arena_format(arena, "--tool=../../../../../../../../../../../..%.*s",
                                        (int)(strlen(tool) - strlen(TRACER_PLATFORM)), tool),
                           arena_format(arena, "--pipe=/proc/%d/fd/%d", getpid(), pipe),
                           arena_format(arena, "--parent=%d", getpid()),
                           arena_format(arena, "--as-cpus=%u", options.told_cpus),
                           arena_format(arena, "--step-ps=%.0f", options.step_ns * 1000),
                           options.delays_io ? "--io-delay=yes" : "--io-delay=no"};
    size_t own = 0;
    while (options.command[own])
        own++;
    char **words = ARENA_NEW(arena, char *, COUNT_OF(fixed) + options.routines->count + own + 2);
    if (!words)
        return NULL;
    char **next = mempcpy(words, fixed, sizeof fixed);
    for (uint32_t i = 0; i < options.routines->count; i++)
        *next++ = routine_option(&options.routines->items[i], arena);
    *next++ = "--";
    memcpy(next, options.command, own * sizeof *next);
    while (next-- > words)
        if (!*next)
            return NULL;
    return words;
}

static bool find_programs(const char *command, const char **tool, Arena *arena, Error *error) {
    char path[4096];
    if (!locate_command(command, path, sizeof path))
        return FAIL(error, errno == ENOENT ? ERROR_NO_COMMAND : ERROR_CANNOT_RUN,
                    "%s: cannot run it: %s", command, strerror(errno));
    *tool = locate_helper("smpsim-tracer" TRACER_PLATFORM, arena, error);
    if (!*tool)
        error_append(error, " The tracer is built on x86-64, if valgrind is installed by then.");
    return *tool && (locate_command("valgrind", path, sizeof path) ||
                     FAIL(error, ERROR_SYSTEM, "--instructions: it needs valgrind on the PATH"));
}

/* The listener starts with the command's signals blocked, which leaves them to this thread. */
static bool run_command(char **command, Listener *listener, int *status, Error *error) {
    Watch watch;
    if (!watch_start(&watch, (WatchOptions){command, .mode = WATCH_FROM_OUTSIDE}, error))
        return false;
    pthread_t thread;
    int problem = pthread_create(&thread, NULL, listen_to_tracer, listener);
    if (problem)
        kill(watch.child, SIGKILL);
    watch_wait(&watch, INFINITY);
    close(listener->pipe[1]);
    listener->pipe[1] = -1;
    if (!problem)
        pthread_join(thread, NULL);
    *status = watch.status;
    watch_free(&watch);
    return !problem ||
           FAIL(error, ERROR_SYSTEM, "smpsim: cannot start a thread: %s", strerror(problem));
}

static bool warn(TracingSummary *summary, TraceWriter *writer, const char *text) {
    if (text)
        trace_write(writer, (Record){RECORD_WARNING, .name = text});
    return text && ARRAY_PUSH(summary->warnings, text);
}

static bool warn_of_routine(TracingSummary *summary, TraceWriter *writer, const Routine *routine,
                            const char *doubt) {
    return !routine || warn(summary, writer,
                            make_presentable(arena_format(&summary->arena, "The routine %.80s %s",
                                                          routine->name, doubt)));
}

static bool warn_of_routines(const Transcript *transcript, TracingSummary *summary) {
    TraceWriter *writer = transcript->writer;
    for (uint32_t i = 0; i < transcript->routines->count; i++) {
        const Routine *routine = &transcript->routines->items[i];
        if (routine->is_own && !transcript->was_called[i] &&
            !warn_of_routine(summary, writer, routine,
                             "was never called. Check its name with nm -C, and that it is not "
                             "inlined, cloned (as in .constprop.0) or stripped."))
            return false;
    }
    return warn_of_routine(summary, writer, transcript->overlapping,
                           "returned while another thread held its lock. If it is a try, or its "
                           "lock is another argument (NAME:N), the holds are wrong.") &&
           warn_of_routine(summary, writer, transcript->unmatched,
                           "released a lock that its thread did not hold. Such a hold lasts until "
                           "its own thread ends, and may deadlock a replay.");
}

static bool add_warnings(const Transcript *transcript, TracingSummary *summary) {
    const struct {
        bool applies;
        const char *text;
    } doubts[] = {
        {transcript->acquisitions == 0,
         "No lock events were seen. If the program has its own lock routines, name them with "
         "--acquire and --release. A static program must not be stripped."},
        {transcript->has_forked,
         "The command started other processes, which are not traced. If the work is done in one "
         "of them, run that directly, or with exec."},
        {transcript->has_own_waits,
         "Threads waited on futexes of their own, as OpenMP and std::future do. A replay leaves "
         "those waits out, so it may scale too well."},
        {transcript->has_timers,
         "The program set a timerfd or a signal's timer. Those run in real time, so they fire "
         "too often for the instructions traced."}};
    for (size_t i = 0; i < COUNT_OF(doubts); i++)
        if (doubts[i].applies && !warn(summary, transcript->writer, doubts[i].text))
            return false;
    return warn_of_routines(transcript, summary);
}

static bool conclude(Transcript *transcript, TracingSummary *summary, Error *error) {
    if (transcript->instructions == 0)
        return FAIL(error, ERROR_SYSTEM,
                    "smpsim: valgrind ended before any instruction was traced; it needs an x86-64 "
                    "program that is not setuid");
    transcript_finish(transcript);
    summary->instructions = transcript->instructions;
    summary->acquisitions = transcript->acquisitions;
    summary->threads = (uint32_t)transcript->threads.count - 1;
    return (!transcript->has_failed && add_warnings(transcript, summary)) || FAIL_NO_MEMORY(error);
}

static bool trace_through(Listener *listener, TracingOptions options, TracingSummary *summary,
                          Error *error) {
    const char *tool;
    if (!find_programs(options.command[0], &tool, &summary->arena, error))
        return false;
    if (pipe2(listener->pipe, O_CLOEXEC) != 0)
        return FAIL(error, ERROR_SYSTEM, "smpsim: cannot make a pipe: %s", strerror(errno));
    fcntl(listener->pipe[0], F_SETPIPE_SZ, PIPE_BYTES);
    char **command = make_command(options, tool, listener->pipe[1], &summary->arena);
    bool is_traced = (command || FAIL_NO_MEMORY(error)) &&
                     run_command(command, listener, &summary->status, error) &&
                     conclude(&listener->transcript, summary, error);
    close(listener->pipe[0]);
    if (listener->pipe[1] >= 0)
        close(listener->pipe[1]);
    return is_traced;
}

bool trace_instructions(TracingOptions options, TraceWriter *writer, TracingSummary *summary,
                        Error *error) {
    *summary = (TracingSummary){0};
    Listener *listener = malloc(sizeof *listener);
    if (!listener)
        return FAIL_NO_MEMORY(error);
    uint64_t step_ps = (uint64_t)llround(options.step_ns * 1000);
    bool is_traced = transcript_init(&listener->transcript, writer, options.routines, step_ps)
                         ? trace_through(listener, options, summary, error)
                         : FAIL_NO_MEMORY(error);
    transcript_free(&listener->transcript);
    free(listener);
    return is_traced;
}

void tracing_summary_free(TracingSummary *summary) {
    free(summary->warnings.items);
    arena_free(&summary->arena);
}
