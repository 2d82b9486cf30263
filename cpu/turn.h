/* The hot loop's view of the event queue, and of the CPU whose event it is.
 *
 * Holds are mostly short, so the event that ends one tends to come next. One such event is kept
 * outside the tree. That saves climbing the tree for it, and lets the host tell early which
 * sort of event is next. Events still happen in the order of their keys. */
#pragma once

#include "cpu/state.h"

/* It is a local that never escapes, so the compiler keeps it in registers. */
typedef struct {
    Simulation *sim;
    EventQueue events;            /* a copy that shares the simulation's nodes */
    uint64_t first, outside_tree; /* keys: the tree's earliest, and the one kept out of it */
    Cpu *outside_cpu;
    Thread *outside_thread;
    uint64_t key; /* of the event that is being handled */
    Ticks now;
    Cpu *cpu;
    Thread *thread;

    /* The compiler knows these wherever it has inlined a turn. */
    bool is_in_tree; /* the CPU's leaf still has the event that is being handled */
    bool is_observed;
    bool has_plain_locks; /* else no event is kept outside the tree */
} Turn;

/* For a CPU that has no event. */
HOT_INLINE void turn_insert(Turn *turn, const Cpu *cpu, uint64_t key) {
    turn->first = key < turn->first ? key : turn->first;
    event_queue_insert(&turn->events, cpu->leaf, key, turn->first);
}

HOT_INLINE void turn_replace(Turn *turn, uint64_t key) {
    turn->first =
        event_queue_store(&turn->events, event_queue_leaf_of(&turn->events, turn->key), key);
}

HOT_INLINE void turn_keep_out_of_tree(Turn *turn, uint64_t key, Cpu *cpu, Thread *thread) {
    turn->outside_tree = key;
    turn->outside_cpu = cpu;
    turn->outside_thread = thread;
}

/* Leaves the current CPU with no event. */
HOT_INLINE void turn_suspend(Turn *turn) {
    if (turn->is_in_tree)
        turn_replace(turn, NO_EVENT);
}

/* Gives the current CPU its next event. */
HOT_INLINE void turn_proceed(Turn *turn, Ticks duration, bool may_be_soon) {
    uint64_t key = event_queue_postpone(&turn->events, turn->key, duration);
    if (may_be_soon && turn->has_plain_locks && turn->outside_tree == NO_EVENT) {
        turn_keep_out_of_tree(turn, key, turn->cpu, turn->thread);
        key = NO_EVENT;
    }
    if (turn->is_in_tree)
        turn_replace(turn, key);
    else if (!may_be_soon || key != NO_EVENT)
        turn_insert(turn, turn->cpu, key);
}

/* The same for one that may have run ahead, once the turn has been handed out. */
HOT_INLINE void turn_proceed_ahead(Turn *turn, Ticks duration) {
    duration += turn->cpu->ahead_until - turn->now;
    turn_replace(turn, event_queue_postpone(&turn->events, turn->key, duration));
}

/* Gives an event to a CPU that was spinning. */
HOT_INLINE void turn_rouse(Turn *turn, Cpu *cpu, Thread *thread, Ticks duration) {
    uint64_t key = event_queue_key(&turn->events, cpu->leaf, turn->now + duration);
    if (turn->outside_tree == NO_EVENT)
        turn_keep_out_of_tree(turn, key, cpu, thread);
    else
        turn_insert(turn, cpu, key);
}

/* Brings the simulation up to date for code outside the hot loop, which sees only the tree. */
HOT_INLINE Simulation *turn_hand_out(Turn *turn) {
    if (UNLIKELY(turn->outside_tree != NO_EVENT))
        event_queue_store(&turn->sim->events,
                          event_queue_leaf_of(&turn->events, turn->outside_tree),
                          turn->outside_tree);
    turn->outside_tree = NO_EVENT;
    turn->sim->now = turn->now;
    return turn->sim;
}

/* To follow such code, which has arranged the CPU's next event. Returns false. */
HOT_INLINE bool turn_take_back(Turn *turn) {
    turn->first = event_queue_first(&turn->events);
    return false;
}

HOT_INLINE void turn_set_activity(Turn *turn, Cpu *cpu, Activity activity) {
    cpu_set_activity(cpu, turn->now, activity);
    if (turn->is_observed)
        observe_activity(turn->sim, cpu, activity, turn->now);
}
