#include "capture/launch/release.h"

#include <dirent.h>
#include <stdio.h>

#include "capture/launch/kernel_files.h"

enum { PARENT_FIELD = 4, MOST_GENERATIONS = 1000, MOST_PASSES = 20 };

/* The next entry that is a process or a thread, or 0. */
static pid_t next_id(DIR *folder) {
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0)
            return id;
    }
    return 0;
}

static bool descends_from(const NumberMap *processes, pid_t process) {
    for (int generation = 0; process > 0 && generation < MOST_GENERATIONS; generation++) {
        if (number_map_find(processes, (uint64_t)process) != NO_NUMBER)
            return true;
        process = (pid_t)process_stat_field(process, PARENT_FIELD);
    }
    return false;
}

static bool is_kept_to(pid_t thread, const cpu_set_t *one) {
    cpu_set_t present;
    return sched_getaffinity(thread, sizeof present, &present) == 0 && CPU_EQUAL(&present, one);
}

static size_t release_threads(pid_t process, const cpu_set_t *one, const cpu_set_t *all) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", process);
    DIR *folder = opendir(path);
    size_t released = 0;
    for (pid_t thread; (thread = next_id(folder));)
        released += is_kept_to(thread, one) && sched_setaffinity(thread, sizeof *all, all) == 0;
    if (folder)
        closedir(folder);
    return released;
}

/* A thread that starts during a pass may inherit the one CPU, so it goes on until one finds none.
 */
void release_from_cpu(const NumberMap *processes, const cpu_set_t *one, const cpu_set_t *all) {
    bool has_found_any = processes->keys.count > 0 && !CPU_EQUAL(one, all);
    for (int pass = 0; has_found_any && pass < MOST_PASSES; pass++) {
        has_found_any = false;
        DIR *folder = opendir("/proc");
        for (pid_t process; (process = next_id(folder));)
            if (descends_from(processes, process))
                has_found_any |= release_threads(process, one, all) > 0;
        if (folder)
            closedir(folder);
    }
}
