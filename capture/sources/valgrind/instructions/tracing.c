#include "capture/sources/valgrind/instructions/tracing.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/output.h"
#include "capture/launch/child.h"
#include "capture/observation/observation.h"
#include "capture/sources/valgrind/instructions/transcript.h"
#include "capture/sources/valgrind/launcher.h"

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
        for (size_t i = 0; i < whole && !listener->transcript.history->has_failed; i++)
            transcript_add(&listener->transcript, &listener->messages[i]);
        filled %= sizeof(WireMessage);
        memmove(bytes, &listener->messages[whole], filled);
    }
}

static char *routine_option(const Routine *routine, Arena *arena) {
    return arena_format(arena, "--watch=%d,%d,%s", routine->effect, routine->type, routine->name);
}

static char **make_command(TracingOptions options, int pipe, Arena *arena, Error *error) {
    char *const fixed[] = {arena_format(arena, "--pipe=/proc/%d/fd/%d", getpid(), pipe),
                           arena_format(arena, "--parent=%d", getpid()),
                           arena_format(arena, "--as-cpus=%u", options.told_cpus),
                           arena_format(arena, "--step-ps=%.0f", options.step_ns * 1000),
                           options.delays_io ? "--io-delay=yes" : "--io-delay=no"};
    char *words[COUNT_OF(fixed) + COUNT_OF(options.routines->items)];
    char **next = mempcpy(words, fixed, sizeof fixed);
    for (uint32_t i = 0; i < options.routines->count; i++)
        *next++ = routine_option(&options.routines->items[i], arena);
    return valgrind_command((ValgrindTool){"--instructions", words, (size_t)(next - words)},
                            options.command, arena, error);
}

/* The listener starts with the command's signals blocked, which leaves them to this thread. */
static bool run_command(char **command, Listener *listener, CommandEnd *end, Error *error) {
    Child child;
    child_init(&child);
    if (!child_start(&child, (ChildOptions){command, .environment = environ}, error)) {
        child_free(&child);
        return false;
    }
    pthread_t thread;
    int problem = pthread_create(&thread, NULL, listen_to_tracer, listener);
    if (problem)
        kill(child.id, SIGKILL);
    child_wait(&child, INFINITY);
    close(listener->pipe[1]);
    listener->pipe[1] = -1;
    if (!problem)
        pthread_join(thread, NULL);
    *end = child_end(&child);
    child_free(&child);
    return !problem ||
           FAIL(error, ERROR_SYSTEM, "smpsim: cannot start a thread: %s", strerror(problem));
}

static bool conclude(Observation *observation, const Transcript *transcript, FILE *spool,
                     TracingOptions options, TracingSummary *summary, Error *error) {
    if (transcript->instructions == 0)
        return valgrind_explain_failure(options.command[0], error);
    if (fflush(spool) != 0 || ferror(spool))
        return FAIL(error, ERROR_SYSTEM, "smpsim: cannot write the tracer's temporary file: %s",
                    strerror(errno));
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(spool));
    summary->instructions = transcript->instructions;
    observation->facts.end = summary->end;
    observation->facts.spool = path;
    observation->facts.work_ns = round(options.step_ns * 1000) / 1000;
    observation->duration_ns = (double)transcript->instructions * observation->facts.work_ns;
    observation_set_places(observation,
                           (ProgramPlaces){transcript->modules, transcript->origins.items,
                                           .origin_count = (uint32_t)transcript->origins.count});
    transcript_warn(&observation->summary.warnings, transcript);
    bool is_written = observation_write(observation, options.out, error);
    summary->capture = observation->summary;
    observation->summary = (CaptureSummary){0};
    return is_written;
}

static bool trace_through(Listener *listener, TracingOptions options, Arena *arena, CommandEnd *end,
                          Error *error) {

    if (pipe2(listener->pipe, O_CLOEXEC) != 0)
        return FAIL(error, ERROR_SYSTEM, "smpsim: cannot make a pipe: %s", strerror(errno));
    fcntl(listener->pipe[0], F_SETPIPE_SZ, PIPE_BYTES);
    char **command = make_command(options, listener->pipe[1], arena, error);
    bool is_traced = command && run_command(command, listener, end, error);
    close(listener->pipe[0]);
    if (listener->pipe[1] >= 0)
        close(listener->pipe[1]);
    return is_traced;
}

bool trace_instructions(TracingOptions options, TracingSummary *summary, Error *error) {
    *summary = (TracingSummary){0};
    FILE *spool = output_open_scratch(error);
    Listener *listener = spool ? malloc(sizeof *listener) : NULL;
    bool is_traced = spool && (listener || FAIL_NO_MEMORY(error));
    if (is_traced) {
        Transcript *transcript = &listener->transcript;
        Arena arena = {0};
        Observation observation;
        observation_init(&observation, (CostRange){.usual = options.machine});
        transcript_init(transcript, &observation.history, spool, options.routines);
        is_traced = trace_through(listener, options, &arena, &summary->end, error);
        transcript_finish(transcript);
        is_traced = is_traced && (!transcript->history->has_failed || FAIL_NO_MEMORY(error)) &&
                    conclude(&observation, transcript, spool, options, summary, error);
        transcript_free(transcript);
        observation_free(&observation);
        arena_free(&arena);
    }
    if (spool)
        fclose(spool);
    free(listener);
    return is_traced;
}
