/* Scenarios, and the command line's keys, CPU lists and times. A line that starts with "--set " or
 * "--cpus " is a comment to Lua, and is also given as that option. */
#include <string.h>

#include "base/text.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_ASSIGNMENTS = 8 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *assignments[MOST_ASSIGNMENTS];
    ScenarioRequest request = {fuzz_file(data, size), .assignments = assignments, .cpus = "2"};
    char *text = strndup((const char *)data, size);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        parse_nanoseconds(line, &(double){0});
        if (matches_pattern("--set *", line) && request.assignment_count < MOST_ASSIGNMENTS)
            assignments[request.assignment_count++] = line + strlen("--set ");
        if (matches_pattern("--cpus *", line))
            request.cpus = line + strlen("--cpus ");
    }
    Scenario scenario;
    if (scenario_load(&request, &scenario, &(Error){0}))
        scenario_free(&scenario);
    free(text);
    return 0;
}
