/* Introduces the tool to valgrind, and hands over to the mode that its options choose. */
#include "capture/sources/valgrind/tool/tool.h"

#include <pub_tool_options.h>

static const Mode *mode = &BRANCHES_MODE;

static Bool read_option(const HChar *argument) {
    if (!DEEP_MODE.read_option(argument))
        return BRANCHES_MODE.read_option(argument);
    mode = &DEEP_MODE;
    return True;
}

/* smpsim is the only user. */
static void print_no_usage(void) {}

static void start(void) {
    VG_(clo_vex_control).guest_chase = False; /* so that a function begins a block */
    mode->start();
}

static IRSB *instrument(VgCallbackClosure *closure, IRSB *block, const VexGuestLayout *layout,
                        const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
                        IRType host_word) {
    (void)closure, (void)host, (void)guest_word, (void)host_word;
    return mode->instrument(block, extents, layout->offset_IP);
}

static void finish(Int status) {
    (void)status;
    if (mode->finish)
        mode->finish();
}

static void introduce(void) {
    VG_(details_name)("smpsim-tracer");
    VG_(details_description)("the tracer of smpsim record --deep and --instructions");
    VG_(details_copyright_author)("Part of smpsim; with valgrind's core, under the GNU GPL.");
    VG_(details_bug_reports_to)("smpsim's maintainers");
    VG_(details_avg_translation_sizeB)(500);
    VG_(basic_tool_funcs)(start, instrument, finish);
    VG_(needs_command_line_options)(read_option, print_no_usage, print_no_usage);
}

VG_DETERMINE_INTERFACE_VERSION(introduce)
