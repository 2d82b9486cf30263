#include "cpu/holds.h"

void hold_move_to_top(Thread *thread, const Site *site) {
    Hold *top = thread->holds_end - 1;
    Hold *hold = top;
    while (!is_same_lock(hold->site, site))
        hold--;
    Hold moved = *hold;
    for (; hold < top; hold++)
        hold[0] = hold[1];
    *top = moved;
}

void hold_observe(const Simulation *sim, const Thread *thread, const Hold *hold) {
    ObservedHold observed = {
        .lock = (uint32_t)(hold->site->spec - sim->model->locks),
        .member = hold->site->member,
        .shard = hold->lock ? (uint32_t)(hold->lock - hold->site->locks) : 0,
        .thread = thread->number,
        .is_shared = hold->is_shared,
        .requested = hold->requested,
        .acquired = hold->acquired,
        .released = sim->now,
    };
    sim->observer->on_release(sim->observer->context, &observed);
}

void thread_rescale_work(Thread *thread) {
    thread->work_scale = thread->slowdown;
    for (const Hold *hold = thread->holds; hold < thread->holds_end; hold++)
        thread->work_scale *= hold->site->spec->hold_scale;
    thread->is_scaled = thread->work_scale != 1;
}
