/* The rarer ways to get a duration, kept out of the hot loop. */
#include "cpu/state.h"

Ticks draw_duration(const Simulation *sim, Thread *thread, uint32_t value) {
    if (value < FIRST_DISTRIBUTION)
        return value;
    return sampler_draw(&thread->sampler, &thread->distributions[value - FIRST_DISTRIBUTION],
                        &sim->ziggurat);
}
