/* Samples the runner, at moments that are drawn at random from the CPU time of all threads. */
#pragma once

#include "capture/sources/supervisor/state.h"

/* NULL if memory runs out. */
Sampling *sampler_open(Observation *observation);
void sampler_close(Sampling *sampler);

/* A copy of the stopped thread, until the next call; or NULL. */
ThreadCopy *sampler_copy(Supervisor *supervisor, Tracee *thread);

void sampler_begin_turn(Supervisor *supervisor, Tracee *thread);

/* These three go round each run of the thread's own code. The last returns how much was work. */
void sampler_before_run(Supervisor *supervisor, Tracee *thread);
uint64_t sampler_shorten_tick(const Sampling *sampler, uint64_t ns);
uint64_t sampler_after_run(Supervisor *supervisor, Tracee *thread, uint64_t ns, bool yields);

/* And these round a call. The second is only for one that has ended, after so much work. */
void sampler_before_call(Supervisor *supervisor, Tracee *thread);
void sampler_after_call(Supervisor *supervisor, Tracee *thread, uint64_t ns);

/* Whether it is timing the runner, which must then go on. */
bool sampler_is_following(const Sampling *sampler);
