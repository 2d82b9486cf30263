/* Damaged traces, and --salvage. */
#include "tests/support/support.h"

static const char *const DAMAGED_TRACE_DAMAGES[] = {
    "smpsim convert whole -o t.bin && head -c -100 t.bin >t",
    "smpsim convert whole -o t.bin && cp t.bin t && printf XXXX | dd of=t bs=1 seek=$(($(wc -c "
    "<t) - 99)) conv=notrunc",
    "gzip <whole | head -c -100 >t",
    "head -c -23 whole >t",
};

START_TEST(a_damaged_trace_is_named_and_can_be_salvaged) {
    expect(0, "awk 'BEGIN { print \"smpsim-trace 1\\nthread a\\nwait late\\nwork 1\\nthread b\"; "
              "for (i = 0; i < 200000; i++) "
              "print \"acquire l\\nwork \" 10 + i * i % 89 \"\\nrelease l\\ncommit\"; print \"post "
              "late\" }' >whole");
    expect(0, DAMAGED_TRACE_DAMAGES[_i]);
    const char *message = expect(2, "smpsim t --cpus 2").err;
    ASSERT_CONTAINS(message, _i == 1 ? "corrupt" : "truncated");
    ASSERT_CONTAINS(message, "--salvage");
    const Results *results = results_of("t --cpus 2 --salvage");
    ck_assert(results->runs[0].transactions > 50000 && results->runs[0].transactions < 200000);
    ASSERT_CONTAINS(expect(0, "smpsim t --cpus 2 --salvage --format json").out,
                    "Only the part before");
    ASSERT_CONTAINS(results_doubt(results), "a part of the trace is lost");
    expect(0, "smpsim convert t --salvage -o mended.bin");
    ASSERT_CONTAINS(results_doubt(results_of("mended.bin --cpus 2")),
                    "a part of the trace is lost");
    ck_assert_uint_eq(results_of("mended.bin --cpus 2")->runs[0].transactions,
                      results->runs[0].transactions);
}
END_TEST

void add_salvage_tests(TCase *tests) {
    ADD_LOOP(a_damaged_trace_is_named_and_can_be_salvaged, COUNT_OF(DAMAGED_TRACE_DAMAGES));
}
