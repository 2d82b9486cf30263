#include "capture/sync/warnings.h"

#include <math.h>

#include "base/doubt.h"
#include "base/text.h"

void warnings_add(Warnings *warnings, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = make_utf8(arena_format_list(&warnings->arena, format, arguments));
    va_end(arguments);
    warnings->has_failed |= !text || !ARRAY_PUSH(warnings->texts, text);
}

static bool is_blocking(const Event *event) {
    return event->type == EVENT_BLOCKED || event->type == EVENT_TIMEOUT;
}

static bool is_unseen_wait(const Event *event) {
    return event->type == EVENT_UNSEEN_WAIT;
}

/* The most time that one thread spent in such events. */
static double longest_ns_in(const History *history, bool (*counts)(const Event *event)) {
    double longest = 0;
    for (uint32_t thread = 1; thread < history->threads.count; thread++) {
        double microseconds = 0;
        const Event *event;
        FOR_EACH_EVENT (event, history, thread)
            if (counts(event) && !(event->flags & FLAG_DROPPED))
                microseconds += event->detail;
        longest = fmax(longest, 1e3 * microseconds);
    }
    return longest;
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

void warnings_add_doubts(Warnings *warnings, const History *history, double duration_ns) {
    double share = longest_ns_in(history, is_unseen_wait) / duration_ns;
    if (share > 0.05)
        warnings_add(
            warnings,
            DOUBT_OPENING
            ": for %.0f%% of the recording, a thread slept on a futex that belongs to no pthread "
            "lock, as those of OpenMP, Rust, C++20 and malloc do. It is not known what it waited "
            "for, so the replay does not wait there, and gives an upper bound. Measure it on the "
            "CPUs that you have, or describe those locks in a scenario.",
            100 * fmin(share, 1));
}

void warnings_add_for_history(Warnings *warnings, const History *history, const Machine *machine,
                              double duration_ns) {
    if (longest_ns_in(history, is_blocking) > 0.25 * duration_ns)
        warnings_add(
            warnings,
            "A thread was blocked for over a quarter of the recording, on I/O, a sleep or "
            "something else that no recorded lock explains. The replay waits just as long "
            "on any number of CPUs. If it was a server's idle time, drop it with --saturated.");
    if (history->nowait_acquisitions * 100 > history->acquisitions)
        warnings_add(warnings,
                     "Over 1%% of the acquisitions are replayed without waiting, since the program "
                     "takes those locks in both orders or holds them while it waits for another "
                     "thread. Check their contention with smpsim monitor.");
    warn_of_hand_overs(warnings, history);
    if (machine->is_changed)
        warnings_add(warnings,
                     "With only one CPU here, the costs between CPUs were assumed. Run smpsim "
                     "calibrate on a larger machine, and pass its file to --machine.");
}

void warnings_put(const Warnings *warnings, const Statements *out) {
    for (size_t i = 0; i < warnings->texts.count; i++)
        out->put(out->context, (Record){RECORD_WARNING, .name = warnings->texts.items[i]});
}

void warnings_free(Warnings *warnings) {
    free(warnings->texts.items);
    arena_free(&warnings->arena);
    *warnings = (Warnings){0};
}
