/* Valgrind 3.19 keeps its lock while a thread waits in io_uring_enter, so no other thread could
 * ever end that wait. The linker sends its preparation for the call here. */
#include "capture/sources/valgrind/tool/tool.h"

/* Valgrind's SfMayBlock, which its headers for tools lack. */
enum { MAY_BLOCK = 1 << 1 };

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void __real_vgSysWrap_linux_sys_io_uring_enter_before(ThreadId id, void *layout, void *arguments,
                                                      void *status, UWord *flags);

void __wrap_vgSysWrap_linux_sys_io_uring_enter_before(ThreadId id, void *layout, void *arguments,
                                                      void *status, UWord *flags) {
    __real_vgSysWrap_linux_sys_io_uring_enter_before(id, layout, arguments, status, flags);
    *flags |= MAY_BLOCK;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
