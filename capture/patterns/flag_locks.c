/* Finds the locks that are built from a mutex, a condition and a flag, as Python's and Perl's are.
 *
 * One section sets the flag, after waiting until it is clear, and another clears it and signals.
 * Who waited for whom is an accident of the recording. So the mutex replays as the lock itself,
 * held from the first section to the second. With a count in place of the flag, as in a pool of
 * connections, it replays as a semaphore. */
#include "capture/patterns/sections.h"

enum { FEWEST_HOLDS = 4 };

/* A history that starts late may open in the middle of a hold. The holder may take it again. */
static bool is_flag_lock(const History *history, SectionRun span) {
    uint32_t holder = 0;
    uint32_t last_holder = 0;
    uint32_t changes = 0;
    for (const CriticalSection *section = span.first; section < span.end; section++) {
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
static void drop_all_but(const CriticalSection *section, const Event *kept) {
    for (Event *event = section->first; event < section->end; event++) {
        bool is_hold = event->type == EVENT_ACQUIRE || event->type == EVENT_RELEASE;
        bool is_of_wait = event->type == EVENT_WAIT_END || event->type == EVENT_TIMEOUT ||
                          event->type == EVENT_SIGNAL || event->type == EVENT_BROADCAST;
        if (event != kept && (is_of_wait || (is_hold && event->object == section->mutex)))
            event->flags |= FLAG_DROPPED;
    }
}

/* How a count was borrowed from. */
typedef struct {
    uint32_t most_out; /* at one time */
    uint32_t loans, waits;
} Lending;

/* Each thread takes and gives back in turn. `has_loan` is by thread, and starts clear. */
static Lending survey_lending(const History *history, SectionRun span, bool *has_loan) {
    Lending lending = {0};
    uint32_t out = 0;
    for (const CriticalSection *section = span.first; section < span.end; section++) {
        bool gives = section->signal;
        if (!section_is_whole(section) ||
            (gives && history->starts_late && !has_loan[section->thread] && !section->condition))
            continue;
        if (gives != has_loan[section->thread] || (gives && section->condition))
            return (Lending){0};
        has_loan[section->thread] = !gives;
        out = gives ? out - 1 : out + 1;
        lending.most_out = out > lending.most_out ? out : lending.most_out;
        lending.loans += !gives;
        lending.waits += section->condition != 0;
    }
    return lending;
}

/* The mutex stands for the count. A loan from before the history is not given back. */
static void make_semaphore(History *history, SectionRun span, uint32_t units, bool *has_loan) {
    history->objects.items[span.first->mutex].type = OBJECT_SEMAPHORE;
    history->objects.items[span.first->mutex].first_units = units;
    for (CriticalSection *section = span.first; section < span.end; section++) {
        Event *kept = section->signal ? section->end - 1 : section->last;
        bool counts =
            section_is_whole(section) && (section->signal != NULL) == has_loan[section->thread];
        drop_all_but(section, counts ? kept : NULL);
        if (section->signal)
            section->signal->flags |= FLAG_DROPPED;
        if (counts)
            kept->type = section->signal ? EVENT_POST : EVENT_TAKE;
        has_loan[section->thread] = counts && !section->signal;
    }
}

/* Only a thread that had to wait shows how many units there are, and else nothing is known of them.
 */
static void examine_count(History *history, SectionRun span) {
    size_t threads = history->threads.count;
    bool *has_loan = calloc(2 * threads, sizeof *has_loan);
    history->has_failed |= !has_loan;
    Lending lending = has_loan ? survey_lending(history, span, has_loan) : (Lending){0};
    if (lending.most_out > 1 && lending.loans >= FEWEST_HOLDS * lending.most_out &&
        lending.waits > 0)
        make_semaphore(history, span, lending.most_out, has_loan + threads);
    free(has_loan);
}

static void examine(void *context, SectionRun span) {
    History *history = context;
    if (!is_flag_lock(history, span)) {
        examine_count(history, span);
        return;
    }
    history->objects.items[span.first->mutex].is_flag_lock = true;
    bool is_held = false;
    for (CriticalSection *section = span.first; section < span.end; section++) {
        bool takes = section_is_whole(section) && !section->signal && !is_held;
        bool gives = section_is_whole(section) && section->signal;
        section->last->detail = section->site;
        drop_all_but(section, takes ? section->last : gives ? section->end - 1 : NULL);
        is_held = takes || (is_held && !gives);
    }
}

static bool is_plain_mutex(const SyncObject *mutex) {
    return !mutex->is_flag_lock && object_is_lock(mutex->type);
}

void find_flag_locks(History *history, CriticalSections *sections) {
    sections_visit(sections, BY_MUTEX, examine, history);
    size_t kept = 0;
    for (size_t i = 0; i < sections->count; i++)
        if (is_plain_mutex(&history->objects.items[sections->items[i].mutex]))
            sections->items[kept++] = sections->items[i];
    sections->count = kept;
}
