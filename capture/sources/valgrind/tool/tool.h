/* smpsim's valgrind tool, which runs in one of two modes. Valgrind runs one thread at a time, so
 * plain globals describe the one that is running. There is no C library here, only valgrind's. */
#pragma once

#include <pub_tool_basics.h>

#include <pub_tool_libcbase.h>
#include <pub_tool_machine.h>
#include <pub_tool_tooliface.h>
#include <pub_tool_vki.h>
#include <pub_tool_vkiscnums.h>

#include <libvex_guest_amd64.h>

typedef struct {
    Bool (*read_option)(const HChar *argument); /* one of its own chooses the mode */
    void (*start)(void);
    IRSB *(*instrument)(IRSB *block, const VexGuestExtents *extents, Int ip_offset);
    void (*finish)(void); /* may be NULL */
} Mode;

extern const Mode BRANCHES_MODE, DEEP_MODE;

/* How long the running thread has been runnable without a CPU; 0 if the kernel does not say. */
ULong read_queued_ns(void);

#define REGISTER(name) offsetof(VexGuestAMD64State, guest_##name)

static inline ULong register_of(ThreadId thread, PtrdiffT offset) {
    ULong value;
    VG_(get_shadow_regs_area)(thread, (UChar *)&value, 0, offset, sizeof value);
    return value;
}
