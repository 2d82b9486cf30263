#include "cpu/holds.h"

void hold_move_to_top(Thread *thread, const Site *site) {
    Hold *top = thread->holds_end - 1;
    Hold *hold = top;
    while (hold->site->spec != site->spec || hold->site->member != site->member)
        hold--;
    Hold moved = *hold;
    for (; hold < top; hold++)
        hold[0] = hold[1];
    *top = moved;
}

void thread_rescale_work(const Simulation *sim, Thread *thread) {
    thread->work_scale = thread->slowdown / sim->model->machine.core_speed;
    for (const Hold *hold = thread->holds; hold < thread->holds_end; hold++)
        thread->work_scale *= hold->site->spec->hold_scale;
    thread->is_scaled = thread->work_scale != 1;
}
