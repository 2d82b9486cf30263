/* A kernel's list of symbols. Each that is read must be found again at its address. */
#include "capture/sources/qemu/symbols.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    KernelSymbols symbols = {0};
    Error error;
    if (kernel_symbols_read(&symbols, fuzz_file(data, size), &error))
        for (size_t i = 0; i < symbols.list.count; i++) {
            uint64_t address = symbols.list.items[i].address;
            if (kernel_symbol_at(&symbols, address)->address != address)
                abort();
        }
    kernel_symbols_free(&symbols);
    return 0;
}
