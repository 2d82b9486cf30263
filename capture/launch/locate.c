#include "capture/launch/locate.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

/* Beside the program in a build folder; in an installed tree, wherever that has been moved; or
 * where configure was told that it goes. */
const char *locate_helper(const char *name, Arena *arena, Error *error) {
    static const char *const nearby[] = {"", "../libexec/smpsim/"};
    char program[4096] = {0};
    bool knows_itself = readlink("/proc/self/exe", program, sizeof program - 1) > 0;
    int folder_length = (int)(file_name_of(program) - program);
    const char *path = NULL;
    for (size_t i = knows_itself ? 0 : COUNT_OF(nearby); i <= COUNT_OF(nearby); i++) {
        path = i < COUNT_OF(nearby)
                   ? arena_format(arena, "%.*s%s%s", folder_length, program, nearby[i], name)
                   : arena_format(arena, "%s/%s", LIBRARY_FOLDER, name);
        if (!path || access(path, R_OK) == 0)
            break;
    }
    if (path && access(path, R_OK) == 0)
        return path;
    if (path)
        error_set(error, ERROR_SYSTEM, "%s: cannot open it: %s; is smpsim installed?", path,
                  strerror(errno));
    else
        (void)FAIL_NO_MEMORY(error);
    return NULL;
}
