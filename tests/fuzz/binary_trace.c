/* The records inside a binary trace, which its checksums would keep a fuzzer from. The first byte
 * chooses the kind. */
#include <string.h>

#include "tests/fuzz/fuzz.h"
#include "traces/formats/writer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 1 || size > LARGEST_BLOCK)
        return 0;
    char *bytes;
    size_t length;
    FILE *out = open_memstream(&bytes, &length);
    TraceWriter writer;
    trace_writer_open(&writer, out, (TraceHeader){data[0] % 2, trace_latest_version(data[0] % 2)},
                      true);
    memcpy(writer.binary.block->plain, data + 1, size - 1);
    writer.binary.block->length = size - 1;
    trace_writer_close(&writer, &(Error){0});
    fclose(out);
    fuzz_trace(fuzz_file(bytes, length));
    free(bytes);
    return 0;
}
