#include "tests/support/awkward.h"

#include "tests/support/support.h"

const char *const AWKWARD_NAMES[] = {"</script>", "=1+1", "a,\"b\"", "ロック", "x: 1 [<f>] ]] \\*"};

void write_awkward_scenario(void) {
    const char *ops = "work(exp(9000))";
    for (size_t i = 0; i < COUNT_OF(AWKWARD_NAMES); i++)
        ops = format("%s, hold([=[%s]=], exp(%zu), [=[%s]=])", ops, AWKWARD_NAMES[i], 300 * (i + 1),
                     AWKWARD_NAMES[i]);
    write_file(
        "s.lua",
        format("return { cpus = 4, machine = { step_ns = 0.5 }, run = { transactions = 2000, "
               "replications = 1, interval = '1ms' }, workload = { transaction = { %s } } }",
               ops));
}
