#include "capture/history/warnings.h"

#include <math.h>

#include "base/text.h"

void warnings_add(Warnings *warnings, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = make_utf8(arena_format_list(&warnings->arena, format, arguments));
    va_end(arguments);
    warnings->has_failed |= !text || !ARRAY_PUSH(warnings->texts, text);
}

void warnings_add_doubt(Warnings *warnings, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *reason = make_utf8(arena_format_list(&warnings->arena, format, arguments));
    va_end(arguments);
    warnings->has_failed |=
        !reason || !ARRAY_PUSH(warnings->doubts, (Doubt){DOUBT_GAP, .place = reason});
}

/* The most time that one thread spent blocked. */
static double longest_blocked_ns(const History *history) {
    double longest = 0;
    for (uint32_t thread = 1; thread < history->threads.count; thread++) {
        double microseconds = 0;
        const Event *event;
        FOR_EACH_EVENT (event, history, thread)
            if (event_blocks(event))
                microseconds += event->detail;
        longest = fmax(longest, 1e3 * microseconds);
    }
    return longest;
}

static const char *hint_for_blocking(const History *history, double duration_ns) {
    if (history_ns_blocked(history, FLAG_ON_DISK) > 0.25 * duration_ns)
        return " It waited for a disk, so if its input is now cached, record it again.";
    return history->starts_late ? " If that was idle time between jobs, drop it with --saturated."
                                : "";
}

static void warn_of_hand_overs(Warnings *warnings, const History *history) {
    const SyncObject *first = NULL;
    size_t count = 0;
    for (size_t i = 1; i < history->objects.count; i++)
        if (history->objects.items[i].is_handed_over && count++ == 0)
            first = &history->objects.items[i];
    if (first)
        warnings_add(
            warnings,
            "%s%s is released by another thread than took it, and so replays as a semaphore. "
            "Threads wait for it as they should, but the table of locks does not show those waits.",
            count > 1 ? "Among other locks, " : "The lock ", first->row);
}

/* An allocator's housekeeper does too little to change the answer, and wakes no worker. */
static bool do_unseen_starts_matter(const History *history) {
    double work = 0;
    size_t wakes = 0;
    for (uint32_t thread = 2; thread < history->threads.count; thread++) {
        if (thread_at(history, thread)->is_spawned)
            continue;
        work += (double)thread_at(history, thread)->work;
        const Event *event;
        FOR_EACH_EVENT (event, history, thread)
            wakes += event_is(event, EVENT_SPAWN) && thread_at(history, event->object)->is_busy;
    }
    for (size_t i = 0; i < history->links.count; i++) {
        Link link = history->links.items[i];
        wakes += link.cause.thread > 1 && !thread_at(history, link.cause.thread)->is_spawned &&
                 thread_at(history, link.wait.thread)->is_busy &&
                 link.wait.thread != link.cause.thread;
    }
    return work > history_least_time(history) / 5 || wakes > 0;
}

static void warn_of_unseen_starts(Warnings *warnings, const History *history) {
    if (!do_unseen_starts_matter(history))
        return;
    if (history->threads_without_start > 0)
        warnings_add_doubt(warnings,
                           "%u of the threads were started inside the C library, as those of "
                           "timers and asynchronous I/O are, and a replay starts them all at once; "
                           "run smpsim predict --check to measure it on the CPUs that you have.",
                           history->threads_without_start);
    if (history->processes_without_start > 0)
        warnings_add_doubt(warnings,
                           "the start of %u of the processes was not seen, as when a program makes "
                           "the system call by itself, and a replay starts them all at once; run "
                           "smpsim predict --check to measure it on the CPUs that you have.",
                           history->processes_without_start);
}

void warnings_add_for_history(Warnings *warnings, const History *history, const Machine *machine,
                              double duration_ns) {
    if (!history->is_server && duration_ns > 0 && longest_blocked_ns(history) > 0.25 * duration_ns)
        warnings_add(warnings,
                     "A thread was blocked for over a quarter of the recording, on I/O or a sleep. "
                     "The replay waits just as long on any number of CPUs.%s",
                     hint_for_blocking(history, duration_ns));
    if (history->nowait_acquisitions * 100 > history->acquisitions)
        warnings_add(warnings,
                     "Over 1%% of the acquisitions are replayed without waiting, since the program "
                     "takes those locks in both orders or holds them while it waits for another "
                     "thread. Check their contention with smpsim monitor.");
    if (history->fixed_time > 0)
        warnings_add(warnings,
                     "It works for a fixed time by the clock, about %.2g s, and would take as long "
                     "on any number of CPUs. The speed-up is of the work that it gets done.",
                     history->fixed_time * history->unit_ns / 1e9);
    warn_of_hand_overs(warnings, history);
    warn_of_unseen_starts(warnings, history);
    if (machine->is_changed)
        warnings_add(warnings,
                     "With only one CPU here, the costs between CPUs were assumed. Run smpsim "
                     "calibrate on a larger machine, and pass its file to --machine.");
}

void warnings_put(const Warnings *warnings, const Statements *out) {
    for (size_t i = 0; i < warnings->doubts.count; i++)
        statements_put_doubt(out, warnings->doubts.items[i]);
    for (size_t i = 0; i < warnings->texts.count; i++)
        out->put(out->context, (Record){RECORD_WARNING, .name = warnings->texts.items[i]});
}

void warnings_free(Warnings *warnings) {
    free(warnings->texts.items);
    free(warnings->doubts.items);
    arena_free(&warnings->arena);
    *warnings = (Warnings){0};
}
