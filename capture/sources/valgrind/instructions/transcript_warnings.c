/* What the instruction tracer could not follow. */
#include "capture/sources/valgrind/instructions/transcript.h"

static void warn_of_routines(Warnings *warnings, const Transcript *transcript) {
    for (uint32_t i = 0; i < transcript->routines->count; i++) {
        const Routine *routine = &transcript->routines->items[i];
        if (routine_is_own(routine) && !transcript->was_called[i])
            warnings_add(warnings,
                         "The routine %.80s was never called. Check its name with nm -C, and that "
                         "it is not inlined, cloned (as in .constprop.0) or stripped.",
                         routine->name);
    }
    if (transcript->overlapping)
        warnings_add(warnings,
                     "The routine %.80s returned while another thread held its lock. If it is a "
                     "try, or its lock is another argument (NAME:N), the holds are wrong.",
                     transcript->overlapping->name);
}

static bool has_lock_events(const Transcript *transcript) {
    const History *history = transcript->history;
    const Event *event;
    FOR_EACH_THREAD (thread, history)
        FOR_EACH_EVENT (event, history, thread)
            if (event->type == EVENT_ACQUIRE)
                return true;
    return false;
}

void transcript_warn(Warnings *warnings, const Transcript *transcript) {
    if (!has_lock_events(transcript))
        warnings_add(warnings,
                     "No lock events were seen. If the program has its own lock routines, name "
                     "them with --acquire and --release. A static program must not be stripped.");
    if (transcript->has_forked)
        warnings_add(warnings, "The command started other processes, which are not traced. If the "
                               "work is done in one of them, run that directly, or with exec.");
    if (transcript->has_own_waits)
        warnings_add(warnings, "Threads waited on futexes of their own, as OpenMP and std::future "
                               "do. A replay leaves those waits out, so it may scale too well.");
    if (transcript->has_timers)
        warnings_add(warnings, "The program set a timerfd or a signal's timer. Those run in real "
                               "time, so they fire too often for the instructions traced.");
    warn_of_routines(warnings, transcript);
}
