/* Buffers messages on their way to smpsim. A full pipe stalls the program, which bounds memory. */
#include "capture/sources/valgrind/tool/branches/tracer.h"

#include <pub_tool_libcfile.h>

/* From valgrind's core: moves a descriptor to where the program cannot close or reuse it. */
extern Int VG_(safe_fd)(Int descriptor);

enum { BUFFERED_MESSAGES = 8192 };

static WireMessage buffer[BUFFERED_MESSAGES];
static UInt buffered;
static Int channel = -1;

Bool sender_open(void) {
    Int descriptor = options.pipe ? VG_(fd_open)(options.pipe, VKI_O_WRONLY, 0) : -1;
    channel = descriptor < 0 ? -1 : VG_(safe_fd)(descriptor);
    return sender_is_open();
}

Bool sender_is_open(void) {
    return channel >= 0;
}

void sender_close(void) {
    if (sender_is_open())
        VG_(close)(channel);
    channel = -1;
}

void sender_flush(void) {
    const HChar *next = (const HChar *)buffer;
    const HChar *end = (const HChar *)(buffer + buffered);
    buffered = 0;
    while (next < end && sender_is_open()) {
        Int written = VG_(write)(channel, next, (Int)(end - next));
        if (written > 0)
            next += written;
        else if (written != -VKI_EINTR)
            sender_close();
    }
}

void send(WireType type, ULong a, ULong b, UInt count) {
    buffer[buffered++] = (WireMessage){a, b, count, type};
    if (buffered == BUFFERED_MESSAGES)
        sender_flush();
}

void attach(const void *bytes, SizeT length) {
    ULong words[2] = {0};
    for (SizeT done = 0; done < length; done += sizeof words) {
        SizeT part = length - done < sizeof words ? length - done : sizeof words;
        VG_(memcpy)(words, (const HChar *)bytes + done, part);
        send(WIRE_ATTACHMENT, words[0], words[1], (UInt)part);
    }
}

void send_branch(Addr from, Addr to) {
    executed += traced.unreported;
    send(WIRE_BRANCH, from, to, (UInt)traced.unreported);
    traced.unreported = 0;
}

/* A visit to the kernel is a branch to the next instruction. */
void send_unreported(ThreadId thread) {
    if (traced.unreported > 0)
        send_branch(VG_(get_IP)(thread) - 1, VG_(get_IP)(thread));
}
