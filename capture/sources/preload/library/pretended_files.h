/* The files of /proc, /sys and cgroups, as they would be with the CPUs that the program is told of.
 * Each path here has just been given to the kernel, which could read it. */
#pragma once

#include "capture/sources/preload/library/preload.h"

#pragma GCC visibility push(hidden)

typedef struct {
    char text[sizeof shared->pretence_folder + 96];
} PretendedPath;

/* Whether the path leads into one of the folders of /sys that have a stand-in. */
bool is_in_pretended_folder(const char *path);

/* For such a path. Returns false if the real one has to do. */
bool pretend_path(const char *path, PretendedPath *pretended);

/* For a file that has just been opened to be read. If it tells of CPUs, its descriptor becomes one
 * for a copy that tells of the pretended ones. */
void pretend_contents(int file, const char *path);

extern bool has_copied_file;

typedef struct {
    char text[288];
} OriginalPath;

/* Returns false unless the descriptor is such a copy's. */
bool find_original_of(int file, OriginalPath *original);

/* For any file that is about to be read from its start again. */
void pretend_afresh(int file);

#pragma GCC visibility pop
