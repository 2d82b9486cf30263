/* A team has two words. Each thread signals the first as it comes to a barrier. Whichever is first
 * to come out waits for all of those, and signals the second, for which the others wait. */
#include "capture/sources/preload/library/openmp/teams.h"

#include "capture/sources/preload/library/probes.h"

/* Shorter chunks are joined, so that a loop of millions does not make as many items. A pool is
 * known by its barrier and its place before that, of which the tasks have the last. */
enum { SHORTEST_ITEM_NS = 4000, POOLS_IN_A_ROUND = 64, POOL_OF_TASKS = POOLS_IN_A_ROUND - 1 };

static uint32_t word_of(uint32_t team, uint64_t which) {
    uint32_t word = object_with_key(table_key(KEY_TEAM, team, which), OBJECT_SPIN_WORD);
    shared->objects[word].parameter = word != 0; /* is_of_team */
    return word;
}

static uint32_t line_of(uint32_t team) {
    uint32_t line = object_with_key(table_key(KEY_TEAM, team, 2), OBJECT_LINE);
    if (line && !shared->objects[line].origin)
        shared->objects[line].origin = origin_named("OpenMP's barriers");
    return line;
}

static TeamMember *member(void) {
    return &this_thread.lane->team;
}

static void join(uint32_t team) {
    Busy busy = own_work_begin();
    *member() = (TeamMember){team, word_of(team, 0), word_of(team, 1), .line = line_of(team)};
    member()->round = shared->objects[member()->opening].counter;
    own_work_end(busy);
}

uint32_t team_fork(void) {
    if (preload_state() != STATE_RECORD || shared->is_deep)
        return 0;
    if (member()->number || member()->nesting || !is_logged()) {
        member()->nesting++;
        return 0;
    }
    join(this_thread.lane->thread);
    recorder_emit(EVENT_BROADCAST, member()->opening, 0, 0);
    recorder_pause();
    return member()->number;
}

void team_end(uint32_t team) {
    if (known_state() != STATE_RECORD || shared->is_deep)
        return;
    if (!team && member()->nesting > 0)
        member()->nesting--;
    else if (team)
        member()->number = 0;
}

static void end_idling(void) {
    recorder_resume();
    member()->is_idle = false;
}

static void idle(void) {
    member()->is_idle = true;
    recorder_pause_to_wait();
}

void team_enter(uint32_t team) {
    if (!team || preload_state() != STATE_RECORD)
        return;
    recorder_forgive_blocking();
    this_thread.may_block = false;
    join(team);
    if (team != this_thread.lane->thread)
        recorder_emit(EVENT_WAIT_END, member()->opening, 0, FLAG_SPUN);
}

static void emit_for_pool(EventType type, uint32_t place, int flags) {
    recorder_emit(type, member()->opening, member()->round * POOLS_IN_A_ROUND + place, flags);
}

void team_arrive(void) {
    if (!is_in_team())
        return;
    emit_for_pool(EVENT_LEAVE, POOL_OF_TASKS, FLAG_OF_TASKS);
    recorder_emit(EVENT_ATOMIC, member()->line, 0, 0);
    recorder_emit(EVENT_BROADCAST, member()->arrivals, 0, 0);
    member()->is_at_barrier = true;
    idle();
}

void team_pass_barrier(void) {
    if (!is_in_team())
        return;
    TeamMember *own = member();
    _Atomic uint32_t *rounds = &shared->objects[own->opening].counter;
    end_idling();
    own->is_at_barrier = false;
    own->loops = 0;
    if (*rounds != own->round++) {
        recorder_emit(EVENT_WAIT_END, own->opening, 0, FLAG_SPUN);
        return;
    }
    recorder_emit(EVENT_WAIT_END, own->arrivals, 0, FLAG_SPUN);
    recorder_emit(EVENT_BROADCAST, own->opening, 0, 0);
    atomic_compare_exchange_strong(rounds, &(uint32_t){own->round - 1}, own->round);
}

void team_take_chunk(void) {
    if (!is_in_team() || member()->loops >= POOL_OF_TASKS)
        return;
    uint64_t now = clock_ticks();
    if ((double)(now - member()->item_began) * shared->ns_per_tick < SHORTEST_ITEM_NS)
        return;
    member()->item_began = now;
    emit_for_pool(EVENT_ITEM, member()->loops, 0);
}

void team_end_loop(void) {
    if (is_in_team() && member()->loops < POOL_OF_TASKS)
        emit_for_pool(EVENT_LEAVE, member()->loops++, 0);
}

void task_needs(const void *address, bool writes) {
    if (is_in_team())
        recorder_emit(EVENT_TASK_NEEDS, 0, (uint32_t)scramble((uintptr_t)address),
                      writes ? 0 : FLAG_SHARED);
}

uint32_t task_make(void) {
    uint32_t task = is_in_team() ? recorder_serial() : 0;
    if (task)
        recorder_emit(EVENT_TASK_MADE, 0, task, 0);
    return task;
}

/* Tasks nest, so a bit for each says whether it interrupted a wait. */
void task_begin(uint32_t task) {
    if (!is_in_team())
        return;
    TeamMember *own = member();
    own->interrupted_waits = own->interrupted_waits << 1 | own->is_idle;
    own->task_depth++;
    if (own->is_idle)
        end_idling();
    recorder_emit(EVENT_TASK_BEGINS, 0, task, 0);
    emit_for_pool(EVENT_ITEM, POOL_OF_TASKS, FLAG_OF_TASKS);
}

void task_end(void) {
    if (!is_in_team() || member()->task_depth == 0)
        return;
    TeamMember *own = member();
    bool was_idle = own->interrupted_waits & 1;
    own->interrupted_waits >>= 1;
    own->task_depth--;
    recorder_emit(EVENT_TASK_ENDS, 0, 0, 0);
    if (own->task_depth == 0 && own->is_at_barrier)
        team_arrive();
    else if (was_idle)
        idle();
    else
        emit_for_pool(EVENT_ITEM, POOL_OF_TASKS, FLAG_OF_TASKS);
}

void tasks_begin_wait(void) {
    if (!is_in_team())
        return;
    recorder_emit(EVENT_TASKS_AWAITED, 0, 0, 0);
    idle();
}

void tasks_end_wait(void) {
    if (!is_in_team())
        return;
    end_idling();
    emit_for_pool(EVENT_ITEM, POOL_OF_TASKS, FLAG_OF_TASKS);
}

/* A pause costs more than most locks, so any sleep for one is just left out. */
void runtime_lock_wait(void) {
    if (!is_logged_here())
        return;
    this_thread.lane->is_awaiting_lock = true;
}

void runtime_lock_taken(const void *lock, const void *caller) {
    if (!is_logged_here())
        return;
    probe_acquired(STATE_RECORD, (Request){lock, OBJECT_RUNTIME_LOCK, 0, caller}, 0);
    this_thread.lane->is_awaiting_lock = false;
}

void runtime_lock_release(const void *lock, const void *caller) {
    if (is_logged_here())
        probe_releasing(STATE_RECORD, (Request){lock, OBJECT_RUNTIME_LOCK, 0, caller});
}
