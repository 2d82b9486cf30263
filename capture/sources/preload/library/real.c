#include "capture/sources/preload/library/real.h"

#include <dlfcn.h>

void *real_functions[REAL_COUNT];
bool is_next_to_glibc;

static const void *module_of(void *address) {
    struct dl_find_object found;
    return _dl_find_object(address, &found) == 0 ? found.dlfo_link_map : NULL;
}

/* On x86-64, plain dlsym may give the condition variables of before 2003, whose layout differs, or
 * the glob of before 2018. */
static const char *version_of(unsigned function) {
#ifdef __x86_64__
    if (function == REAL_pthread_cond_wait || function == REAL_pthread_cond_timedwait ||
        function == REAL_pthread_cond_signal || function == REAL_pthread_cond_broadcast)
        return "GLIBC_2.3.2";
#endif
    return function == REAL_glob || function == REAL_glob64 ? "GLIBC_2.27" : NULL;
}

/* No look-up may fail, since that calls malloc for its message. The program's own malloc would then
 * run before it is ready, and would call back here. */
static void *find(unsigned function, const char *name) {
    const char *version = version_of(function);
    return version ? dlvsym(RTLD_NEXT, name, version) : dlsym(RTLD_NEXT, name);
}

void *real_find(unsigned function) {
#define NAME_FUNCTION(name) #name,
#define NAME_CALL(name, ...) #name,
    static const char *const names[REAL_COUNT] = {EACH_PTHREAD_CALL(NAME_CALL)
                                                      EACH_OTHER_FUNCTION(NAME_FUNCTION)};
    for (unsigned i = 0; i < REAL_COUNT; i++)
        real_functions[i] = find(i, names[i]);
    is_next_to_glibc = module_of(real_functions[REAL_pthread_mutex_lock]) ==
                       module_of(dlsym(RTLD_NEXT, "gnu_get_libc_version"));
    return real_functions[function];
}

/* The library is linked to be initialised before all others, the C library included. So this runs
 * before there is a second thread or a message for dlerror, but can do nothing else. */
__attribute__((constructor)) static void find_at_start(void) {
    real_find(0);
}
