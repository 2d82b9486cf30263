/* A line on standard error that says what smpsim is doing. It appears only on a terminal. */
#pragma once

#include <stddef.h>

/* Shows the stage, whose text must last until the next. */
void progress_begin(const char *stage);

/* Adds how far the stage has got. It suits a sweep's `on_progress`. */
void progress_count(size_t done, size_t total);

/* To come before anything else is written there. */
void progress_clear(void);

/* For a stage during which the user's program has the terminal: the line stays. */
void progress_announce(const char *stage, const char *program);
