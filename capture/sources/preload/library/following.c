#include "capture/sources/preload/library/following.h"

#include <string.h>

#include "capture/sources/preload/library/recorder.h"

/* The stops come further and further apart, to suit both short arrays and long ones. */
static const double FIRST_DELAY_NS = 20e3, DELAY_GROWTH = 1.6;

static const double SHORTEST_USEFUL_NS = 4e3;

void following_begin(uint32_t sample, Burst *burst) {
    this_thread.lane->following = (Following){burst_moves_data(burst) ? sample : 0, FIRST_DELAY_NS,
                                              .odometer = burst->odometer};
}

double following_delay_ns(void) {
    const Following *following = &this_thread.lane->following;
    return following->sample ? following->delay_ns : 0;
}

/* A timer's own delay is exact, unless the thread lost its CPU or set the timer again. */
static double ns_at_work(const Following *following, uint64_t began_ns) {
    double cpu_ns = (double)(began_ns - following->resumed_ns);
    double delay_ns = (double)this_thread.fine_delay_ns;
    if (cpu_ns > delay_ns + longest_signal_ns() || cpu_ns < delay_ns)
        return cpu_ns - shared->signal_ns;
    if (this_thread.lane->spin.delay_ns == 0)
        recorder_take_off(cpu_ns - delay_ns);
    return delay_ns;
}

void following_look(Lookout *lookout, uint64_t began_ns) {
    Following *following = &this_thread.lane->following;
    ThreadSample *sample = &shared->samples[following->sample];
    double ns = ns_at_work(following, began_ns);
    Burst *burst = lookout->burst;
    float progress = burst_look_again(burst, lookout->copy, &following->odometer,
                                      (float)(3 * ns / sample->burst_ns));
    uint32_t first = atomic_fetch_add(&shared->access_count, burst->access_count);
    if (ns < SHORTEST_USEFUL_NS || first + burst->access_count > ACCESS_ROOM) {
        following_end();
        return;
    }
    memcpy(shared->accesses + first, burst->accesses, burst->access_count * sizeof(SampledAccess));
    sample->looks[sample->look_count++ % MOST_LOOKS_AGAIN] =
        (LaterLook){(float)ns, progress, first, burst->access_count};
    following->delay_ns *= DELAY_GROWTH;
    if (sample->look_count >= MOST_LOOKS_AGAIN)
        following_end();
}
