/* JSON results, and the tables of lock_stat, perf and mutrace. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_results(fuzz_file(data, size));
    return 0;
}
