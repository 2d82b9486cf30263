#include "capture/sources/valgrind/tool/tool.h"

#include <pub_tool_libcfile.h>

ULong read_queued_ns(void) {
    HChar text[96] = "";
    Int file = VG_(fd_open)("/proc/thread-self/schedstat", VKI_O_RDONLY, 0);
    if (file >= 0) {
        VG_(read)(file, text, sizeof text - 1);
        VG_(close)(file);
    }
    const HChar *second = VG_(strchr)(text, ' ');
    return second ? VG_(strtoull10)(second + 1, NULL) : 0;
}
