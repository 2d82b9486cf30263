#include "results/limit_text.h"

#include <string.h>

#include "sim/flow.h"

static bool is_falsely_shared(const Run *run, const char *name) {
    const LockResult *line = run_find_lock(run, name);
    return line && line->sharing && strcmp(line->sharing, "false") == 0;
}

void limit_put(FILE *out, const Run *run) {
    Limit limit = run->limit;
    const char *name = limit.name ? limit.name : "(unknown)";
    if (limit_is(limit, LIMIT_LOCK))
        fprintf(out, "the lock %s", name);
    else if (limit_is(limit, LIMIT_LINE))
        fprintf(out, "the %scache line %s", is_falsely_shared(run, name) ? "falsely shared " : "",
                name);
    else if (limit_is(limit, LIMIT_THREAD) && limit.where &&
             strcmp(limit.where, COLLECTOR_ROUTINE) == 0)
        fputs(COLLECTOR_ROUTINE ", during which threads stop or wait", out);
    else if (limit_is(limit, LIMIT_THREAD))
        fprintf(out, "the serial work of thread %s%s%s", name, limit.where ? ", mostly in " : "",
                limit.where ? limit.where : "");
    else if (limit_is(limit, LIMIT_MEMORY))
        fprintf(out, "memory bandwidth%s%s", limit.where ? ", mostly in " : "",
                limit.where ? limit.where : "");
    else if (limit_is(limit, LIMIT_BLOCKING))
        fprintf(out, "the I/O and sleeps of thread %s", name);
    else if (limit_is(limit, LIMIT_TOO_FEW_THREADS))
        fprintf(out, "too few busy threads%s%s", limit.where ? ", and the serial work of " : "",
                limit.where ? limit.where : "");
    else
        fprintf(out, "%s %s", limit.cause, name);
}
