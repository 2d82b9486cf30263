/* Writes a history by hand, as if its threads shared one CPU. Times are in nanoseconds. */
#pragma once

#include "capture/history/history.h"

enum { A = 0x1000, B = 0x2000 }; /* addresses */
enum { MILLISECOND = 1000000 };

extern History history;

void begin_history(uint32_t threads);
uint32_t object_at(uint64_t address, ObjectType type);

/* Those from `first` on begin in the same code. */
void make_alike(uint32_t first);

void add_event(uint32_t thread, EventType type, uint32_t object, uint32_t detail, int flags);
void add_work(uint32_t thread, uint32_t ns);
void add_transfer(uint32_t thread, EventType type, uint32_t channel, uint32_t bytes, int flags);

/* Sections of a mutex, which is taken at a site. With the condition 0, nothing is signalled. */
void fall_asleep(uint32_t thread, uint32_t mutex, uint32_t condition, uint32_t site);
void wake_up(uint32_t thread, uint32_t mutex, uint32_t condition, uint32_t site);
void pass_through(uint32_t thread, uint32_t mutex, uint32_t condition, uint32_t site);

void resolve_history(void);

/* What the trace has for the thread, other than work and holds. */
const char *statements_of(uint32_t thread);
unsigned flags_of(uint32_t thread, size_t event);
size_t count_kept(uint32_t thread, EventType type);
size_t count_links(uint32_t from_thread, uint32_t to_thread);

/* Its size is 0 if the history has none of that kind. */
HistoryDoubt doubt_raised(DoubtKind kind);
