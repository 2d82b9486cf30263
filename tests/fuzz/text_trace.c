/* Text traces of either kind, and whole binary or gzipped files. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_trace(fuzz_file(data, size));
    return 0;
}
