/* Finds the locks that are built from a mutex, a condition and a flag, as Python's and Perl's are.
 *
 * One section sets the flag, after waiting until it is clear, and another clears it and signals.
 * Who waited for whom is an accident of the recording. So the mutex replays as the lock itself,
 * held from the first section to the second. */
#include "capture/sync/sections.h"

enum { FEWEST_HOLDS = 4 };

/* A history that starts late may open in the middle of a hold. The holder may take it again. */
static bool is_flag_lock(const History *history, Span span) {
    uint32_t holder = 0;
    uint32_t last_holder = 0;
    uint32_t changes = 0;
    for (const Section *section = span.first; section < span.end; section++) {
        if (!section_is_whole(section))
            continue;
        bool may_be_unseen = history->starts_late && changes == 0;
        bool is_allowed = section->signal
                              ? !section->condition && (holder == section->thread || may_be_unseen)
                              : !holder || holder == section->thread;
        if (!is_allowed)
            return false;
        holder = section->signal ? 0 : section->thread;
        changes += holder && holder != last_holder;
        last_holder = holder ? holder : last_holder;
    }
    return changes >= FEWEST_HOLDS;
}

/* Any signal in there is the lock's own business, as when it tells the last holder of the next. */
static void drop_all_but(const Section *section, const Event *kept) {
    for (Event *event = section->first; event < section->end; event++) {
        bool is_hold = event->type == EVENT_ACQUIRE || event->type == EVENT_RELEASE;
        bool is_of_wait = event->type == EVENT_WAIT_END || event->type == EVENT_TIMEOUT ||
                          event->type == EVENT_SIGNAL || event->type == EVENT_BROADCAST;
        if (event != kept && (is_of_wait || (is_hold && event->object == section->mutex)))
            event->flags |= FLAG_DROPPED;
    }
}

static void examine(void *context, Span span) {
    History *history = context;
    if (!is_flag_lock(history, span))
        return;
    history->objects.items[span.first->mutex].is_flag_lock = true;
    bool is_held = false;
    for (Section *section = span.first; section < span.end; section++) {
        bool takes = section_is_whole(section) && !section->signal && !is_held;
        bool gives = section_is_whole(section) && section->signal;
        section->last->detail = section->site;
        drop_all_but(section, takes ? section->last : gives ? section->end - 1 : NULL);
        is_held = takes || (is_held && !gives);
    }
}

void find_flag_locks(History *history, Sections *sections) {
    sections_visit(sections, BY_MUTEX, examine, history);
    size_t kept = 0;
    for (size_t i = 0; i < sections->count; i++)
        if (!history->objects.items[sections->items[i].mutex].is_flag_lock)
            sections->items[kept++] = sections->items[i];
    sections->count = kept;
}
