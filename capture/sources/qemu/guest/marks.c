/* Is preloaded into the guest's command, to turn smpsim_commit into an instruction that the plug-in
 * knows. */
#include <dlfcn.h>

#include "capture/smpsim.h"
#include "capture/sources/qemu/errand.h"

/* To the linker, this is confstr. */
size_t smpsim_confstr(int name, const void *argument, size_t unused) {
    if (name == SMPSIM_MARK_COMMIT) {
        PUT_MARK(MARK_COMMIT);
        __builtin_ia32_pause(); /* QEMU then runs its next CPU, so that data moves as it really does
                                 */
    }
    if (name == SMPSIM_MARK_COMMIT || name == SMPSIM_MARK_NAME)
        return 0;
    __typeof__(smpsim_confstr) *real = dlsym(RTLD_NEXT, "confstr");
    return real(name, argument, unused);
}
