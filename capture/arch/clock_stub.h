/* The code that stands for clock_gettime in a supervised program. It is copied to the start of a
 * page, with the kernel's own routine's address in that page's last word, and the next page begins
 * with a LaggingClock. Only the monotonic clocks lag. The code for getcpu is here too, and gives
 * the number that follows that clock. */
#pragma once

#include <stdint.h>

typedef struct {
    _Atomic uint64_t lag_ns;  /* behind the true clock */
    _Atomic uint64_t last_ns; /* that anybody has read */
    _Atomic uint64_t step_ns; /* by which each reading exceeds that, at the least */
} LaggingClock;

enum { CPU_STUB_AT = 192, CLOCK_STUB_BYTES = 256 };

extern const uint8_t CLOCK_STUB[CLOCK_STUB_BYTES];
