/* Is preloaded into the guest's command, to turn smpsim_commit into an instruction that the plug-in
 * knows. */
#include <dlfcn.h>
#include <unistd.h>

#include "capture/qemu/errand.h"
#include "capture/smpsim.h"

size_t confstr(int name, char *text, size_t size) {
    if (name == SMPSIM_MARK_COMMIT) {
        PUT_MARK(MARK_COMMIT);
        __builtin_ia32_pause(); /* QEMU then runs its next CPU, so that data moves as it really does
                                 */
    }
    if (name == SMPSIM_MARK_COMMIT || name == SMPSIM_MARK_NAME)
        return 0;
    __typeof__(confstr) *real = dlsym(RTLD_NEXT, "confstr");
    return real(name, text, size);
}
