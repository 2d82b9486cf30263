/* A stopped thread's code. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/wild_code.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    run_wild_code(data, size);
    return 0;
}
