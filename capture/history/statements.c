#include "capture/history/statements.h"

#include <math.h>
#include <stdio.h>

#include "base/limits.h"
#include "base/names.h"
#include "capture/history/links.h"

const char *kind_of_type(ObjectType type) {
    switch (type) {
    case OBJECT_MUTEX:
    case OBJECT_ADAPTIVE_MUTEX:
        return "futex";
    case OBJECT_HEIR_LOCK:
        return "heir";
    case OBJECT_PI_MUTEX:
        return "pi";
    case OBJECT_SPIN:
    case OBJECT_YIELDING_LOCK:
    case OBJECT_RUNTIME_LOCK:
        return "ttas";
    case OBJECT_TAS_LOCK:
        return "tas";
    case OBJECT_TICKET_LOCK:
        return "ticket";
    case OBJECT_QUEUE_LOCK:
        return "mcs";
    case OBJECT_SPINNING_RWLOCK:
    case OBJECT_KERNEL_RWLOCK:
        return "rwspin";
    case OBJECT_KERNEL_MUTEX:
        return "adaptive";
    case OBJECT_KERNEL_RWSEM:
        return "rwsem";
    case OBJECT_RWLOCK:
    case OBJECT_WRITERS_RWLOCK:
        return "rwlock";
    case OBJECT_OWN_LOCK:
    case OBJECT_CONDITION:
    case OBJECT_FUTEX:
    case OBJECT_WORD:
    case OBJECT_SPIN_WORD:
    case OBJECT_SIGNALS:
    case OBJECT_SEMAPHORE:
    case OBJECT_BARRIER:
    case OBJECT_CHANNEL:
    case OBJECT_LINE:
        return NULL;
    }
    UNREACHABLE();
}

/* glibc spins on an adaptive mutex for up to 100 `pause` instructions, which take 10 to 40 ns each.
 */
enum { ADAPTIVE_SPIN_NS = 2000 };

/* Go spins for 120 such instructions. */
enum { HEIR_SPIN_NS = 4000 };

/* A waiter that yields, with nothing else to run, looks again after one system call. */
enum { YIELD_NS = 500 };

/* What a lock's attributes add to its kind; RECORD_END_OF_FILE if nothing. */
static Record option_of(const SyncObject *lock) {
    const char *row = lock->row;
    ObjectType type = lock->type;
    if (type == OBJECT_ADAPTIVE_MUTEX)
        return (Record){RECORD_SPIN, row,
                        .amount = lock->spin_ns ? lock->spin_ns : ADAPTIVE_SPIN_NS};
    if (type == OBJECT_HEIR_LOCK)
        return (Record){RECORD_SPIN, row, .amount = HEIR_SPIN_NS};
    if (type == OBJECT_YIELDING_LOCK)
        return (Record){RECORD_BACKOFF, row, .amount = YIELD_NS};
    if (type == OBJECT_LINE && lock->is_falsely_shared)
        return (Record){RECORD_FALSE_SHARING, .name = row};
    if (type == OBJECT_WRITERS_RWLOCK)
        return (Record){RECORD_PREFER, row, .detail = "writers"};
    if (type == OBJECT_KERNEL_RWLOCK)
        return (Record){RECORD_PREFER, row, .detail = "neither"};
    return (Record){.type = RECORD_END_OF_FILE};
}

Record statement_of_command(CommandEnd end) {
    return (Record){RECORD_ENDING, ENDING_NAMES[end.how], .amount = (double)end.status,
                    .count = end.signal};
}

static void put(const Statements *out, Record record) {
    out->put(out->context, record);
}

void statements_put_costs(const Statements *out, RecordType type, const Machine *machine) {
    NamedCost costs[MEASURED_COST_COUNT];
    list_measured_costs(machine, costs);
    size_t count = out->kind == TRACE_OF_LOCKS ? COUNT_OF(costs) : FIRST_VERSION_COST_COUNT;
    for (size_t i = 0; i < count; i++)
        put(out, (Record){type, costs[i].key, .amount = costs[i].nanoseconds});
}

void statements_put_host(const Statements *out, const CostRange *costs) {
    statements_put_costs(out, RECORD_MACHINE, &costs->usual);
    statements_put_costs(out, RECORD_ALSO, &costs->cheap);
    statements_put_costs(out, RECORD_ALSO, &costs->dear);
    put(out, (Record){RECORD_HOST_CPUS, .amount = costs->cpus});
}

void statements_put_doubt(const Statements *out, Doubt doubt) {
    double size = round(fmin(doubt.size, 100) * 1e4) / 1e4;
    if (size > 0 || !doubt_has_size(doubt))
        put(out, (Record){RECORD_DOUBT, DOUBT_WORDS[doubt.kind], doubt.place, .amount = size});
}

uint64_t statements_lock_address(const History *history, uint32_t lock) {
    const uint64_t beyond_any_program = UINT64_C(0xff) << 56;
    const SyncObject *object = &history->objects.items[lock];
    return object->is_first_life ? object->address : beyond_any_program | lock;
}

/* Programs' own spin locks are meant for a CPU each, and a replay on fewer would otherwise be all
 * spinning. A server's kernel does not preempt its own code, whichever sort of lock that holds. */
static bool is_unpreempted(const Statements *out, ObjectType type) {
    bool spins = type == OBJECT_SPIN || (type >= OBJECT_TAS_LOCK && type <= OBJECT_SPINNING_RWLOCK);
    return (spins && out->kind == TRACE_OF_LOCKS) || type == OBJECT_RUNTIME_LOCK ||
           (out->history->has_kernel && type != OBJECT_LINE);
}

/* Where what a lock guards was not seen, it is taken to be one cache line. */
static void declare_row(const Statements *out, const SyncObject *lock) {
    const char *row = lock->row;
    bool are_lines_seen = out->history->is_deep || out->history->has_kernel;
    if (kind_of_type(lock->type))
        put(out, (Record){RECORD_LOCK, row, .detail = kind_of_type(lock->type)});
    if (option_of(lock).type != RECORD_END_OF_FILE)
        put(out, option_of(lock));
    if (lock->is_unsampled)
        put(out, (Record){RECORD_UNSAMPLED, .name = row});
    if (lock->stands_for > 0)
        put(out, (Record){RECORD_STANDS_FOR, row, .amount = lock->stands_for});
    else if (lock->type != OBJECT_LINE && (!are_lines_seen || lock->is_unsampled))
        put(out, (Record){RECORD_LINES, row, .amount = 1});
    if (is_unpreempted(out, lock->type))
        put(out, (Record){RECORD_UNPREEMPTED, .name = row});
    if (lock->scope != SCOPE_SHARED)
        put(out,
            (Record){lock->scope == SCOPE_PRIVATE ? RECORD_PRIVATE : RECORD_PER_CPU, .name = row});
}

enum { FEWEST_FOR_SKEW = 10 };

/* The first lock of a row has the row's name, and the others a number. Extraction does the same
 * for locks whose symbols have one name. */
static bool declare_lock(const Statements *out, uint32_t number, const char *row, Names *declared) {
    SyncObject *lock = &out->history->objects.items[number];
    uint32_t known = names_count(declared);
    uint32_t row_number = names_add(declared, 0, row);
    lock->name = row_number == known ? row : arena_format(&out->history->arena, "@%u", number);
    if (row_number == NO_NAME || !lock->name)
        return false;
    if (out->kind == TRACE_OF_INSTRUCTIONS)
        put(out, (Record){RECORD_SYMBOL, row,
                          .address = statements_lock_address(out->history, number), .count = 1});
    else if (row_number != known)
        put(out, (Record){RECORD_GROUP, lock->name, .detail = row});
    if (row_number == known)
        declare_row(out, lock);
    if (lock->lines > 0)
        put(out, (Record){RECORD_LINES, lock->name, .amount = lock->lines});
    if (lock->skew > 0 && lock->acquisitions >= FEWEST_FOR_SKEW && out->kind == TRACE_OF_LOCKS)
        put(out, (Record){RECORD_SKEW, lock->name, .amount = round(100 * lock->skew)});
    return true;
}

bool statements_declare_locks(const Statements *out) {
    const History *history = out->history;
    Names declared = {0};
    bool has_memory = true;
    for (uint32_t lock = 1; has_memory && lock < history->objects.count; lock++)
        if (history->objects.items[lock].user)
            has_memory = declare_lock(out, lock, history->objects.items[lock].row, &declared);
    names_free(&declared);
    return has_memory;
}

static void put_about_object(const Statements *out, RecordType type, uint32_t object) {
    bool is_barrier = type == RECORD_BARRIER;
    char name[32];
    snprintf(name, sizeof name, "%s%u", is_barrier ? "barrier" : "semaphore", object);
    put(out, (Record){type, name,
                      .amount = is_barrier ? out->history->objects.items[object].barrier_size : 0});
}

static void put_about_thread(const Statements *out, RecordType type, uint32_t thread) {
    put(out, (Record){type, .name = out->history->threads.items[thread].name});
}

void statements_begin_thread(const Statements *out, uint32_t thread, bool is_first) {
    const History *history = out->history;
    for (uint32_t object = 1; is_first && object < history->objects.count; object++)
        for (uint32_t i = 0; i < history->objects.items[object].first_value; i++)
            put_about_object(out, RECORD_POST, object);
    if (history->threads.items[thread].is_spawned)
        put_about_thread(out, RECORD_BEGIN, thread);
}

/* One thread's wake-ups of another come in order, so one event serves the pair. */
static bool spins_at(const History *history, const Event *event) {
    if (event->type == EVENT_ITEM)
        return true;
    bool spins = event->type == EVENT_WAIT_END
                     ? event->flags & FLAG_SPUN
                     : is_signal(history, event) && (event->flags & FLAG_OPENS_BARRIER);
    return spins && (object_of_event(history, event)->type == OBJECT_WORD ||
                     object_of_event(history, event)->type == OBJECT_SPIN_WORD);
}

static void put_links(const Statements *out, RecordType type, const Event *event) {
    size_t count;
    const Link *links = type == RECORD_POST ? history_links_from(out->history, event, &count)
                                            : history_links_to(out->history, event, &count);
    for (size_t i = 0; i < count; i++) {
        char name[32];
        if (links[i].number)
            snprintf(name, sizeof name, "wake%u", links[i].number);
        else
            snprintf(name, sizeof name, "wake%u>%u", links[i].cause.thread, links[i].wait.thread);
        put(out,
            (Record){type == RECORD_WAIT && spins_at(out->history, event) ? RECORD_SPIN_WAIT : type,
                     .name = name});
    }
}

/* Its turn is the time at which it was taken. */
static void put_item(const Statements *out, uint32_t thread, const Event *take) {
    char name[32];
    snprintf(name, sizeof name, "pool%u", out->history->threads.items[thread].pool);
    put(out, (Record){RECORD_ITEM, name, .count = take->time - out->history->first_time});
}

static void put_team_pool(const Statements *out, const Event *event) {
    char name[32];
    snprintf(name, sizeof name, "team%u", event->object);
    put(out, (Record){event->type == EVENT_ITEM ? RECORD_ITEM : RECORD_LEAVE, name,
                      .count = event->detail});
}

static void put_unit(const Statements *out, RecordType type, uint32_t semaphore) {
    if (!out->history->objects.items[semaphore].is_linked)
        put_about_object(out, type, semaphore);
}

static void put_blocking(const Statements *out, RecordType type, uint32_t microseconds) {
    put(out, (Record){type, .amount = fmin(floor(1e3 * microseconds / out->unit_ns),
                                           MAX_DURATION_STEPS)});
}

void statements_put_event(const Statements *out, uint32_t thread, const Event *event) {
    if (event->flags & FLAG_BEGINS_ITEM)
        put_item(out, thread, event);
    if (event_is(event, EVENT_ITEM) || event_is(event, EVENT_LEAVE))
        put_team_pool(out, event);
    put_links(out, RECORD_WAIT, event); /* one end of a link must not go without the other */
    put_links(out, RECORD_POST, event);
    if (event->flags & FLAG_DROPPED)
        return;
    switch ((EventType)event->type) {
    case EVENT_ACQUIRE:
    case EVENT_RELEASE:
        if (out->history->objects.items[event->object].is_handed_over)
            put_unit(out, event->type == EVENT_ACQUIRE ? RECORD_WAIT : RECORD_POST, event->object);
        break;
    case EVENT_BLOCKED:
        put_blocking(out, RECORD_IOWAIT, event->detail);
        break;
    case EVENT_TIMEOUT:
        put_blocking(out, RECORD_SLEEP, event->detail);
        break;
    case EVENT_COMMIT:
        put(out, (Record){.type = RECORD_COMMIT});
        break;
    case EVENT_SPAWN:
        put_about_thread(out, RECORD_SPAWN, event->object);
        break;
    case EVENT_JOIN:
        put_about_thread(out, RECORD_JOIN, event->object);
        break;
    case EVENT_POST:
        put_unit(out, RECORD_POST, event->object);
        break;
    case EVENT_TAKE:
        put_unit(out, RECORD_WAIT, event->object);
        break;
    case EVENT_BARRIER:
        put_about_object(out, RECORD_BARRIER, event->object);
        break;
    case EVENT_WORK: /* the rest are nothing but their links */
    case EVENT_SIGNAL:
    case EVENT_BROADCAST:
    case EVENT_WAIT_BEGIN:
    case EVENT_WAIT_END:
    case EVENT_UNSEEN_WAIT:
    case EVENT_CALL:
    case EVENT_READY:
    case EVENT_SEND:
    case EVENT_RECEIVE:
    case EVENT_BYTES:
    case EVENT_DEADLINE:
    case EVENT_ALARM:
    case EVENT_ITEM:
    case EVENT_LEAVE:
    case EVENT_TASK_NEEDS:
    case EVENT_TASK_MADE:
    case EVENT_TASK_BEGINS:
    case EVENT_TASK_ENDS:
    case EVENT_TASKS_AWAITED:
    case EVENT_ATOMIC:
    case EVENT_WRITE:
    case EVENT_READ:
        break;
    }
}
