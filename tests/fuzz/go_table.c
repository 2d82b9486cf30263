/* A Go program's table of routines, which is asked about addresses all over its code. */
#include "capture/names/go_table.h"

#include <string.h>

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    GoTable table;
    if (!go_table_open(&table, (const char *)data, size))
        return 0;
    for (uint64_t offset = 0; offset < size; offset += size / 200 + 1) {
        InlineChain chain = {.count = 0};
        FrameRule rule;
        go_table_find_frame(&table, table.text + offset, &rule);
        go_table_find_call(&table, table.text + offset, &chain);
        for (const Symbol *call = chain.calls; call < chain.calls + chain.count; call++)
            if ((call->name && strlen(call->name) >= size) ||
                (call->file && strlen(call->file) >= size))
                abort();
    }
    return 0;
}
