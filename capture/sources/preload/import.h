/* Takes the events that the library logged into a history, and its samples into a profile. */
#pragma once

#include "capture/samples/profile.h"
#include "capture/sources/preload/window.h"

/* Work is in clock ticks. The window has closed, though the command may run on. Returns the CPU
 * time that the kernel charged, and that is neither in the history nor known to be no work. */
double import_logs(Logs *logs, const RecordedWindow *window, Profile *profile);

/* Under the deep tracer the library keeps no log, but tells the tracer of its events, in its own
 * numbers. These add such events. All the threads are listed first, and then all the joins. */
typedef struct Importer Importer;

/* NULL if memory runs out. */
Importer *importer_new(Shared *shared, const RecordedWindow *window, History *history);
void importer_list_thread(Importer *importer, uint32_t number, uint32_t image, bool has_ended);
void importer_end_list(Importer *importer);
void importer_note_join(Importer *importer, uint32_t number);

/* Returns the history's number for the thread, which the next events are of. */
uint32_t importer_switch_to(Importer *importer, uint32_t number);
void importer_add(Importer *importer, Event event);
uint32_t importer_object(Importer *importer, uint32_t number);
void importer_free(Importer *importer);
