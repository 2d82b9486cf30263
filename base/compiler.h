/* Hints for the compiler, and small helpers that C lacks. */
#pragma once

#include <assert.h>
#include <stdlib.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define UNPREDICTABLE(condition) __builtin_expect_with_probability(!!(condition), 1, 0.5)
/* With a sanitizer's checks, the inlined hot loop would take minutes to compile. */
#if defined __SANITIZE_ADDRESS__ || defined FUZZING
#define HOT_INLINE static inline
#else
#define HOT_INLINE static inline __attribute__((always_inline))
#endif
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* For what cannot happen, such as getting past a switch that returns in every case. */
/* NOLINTNEXTLINE(cert-dcl03-c,misc-static-assert) */
#define UNREACHABLE() (assert(!"this cannot happen"), abort())
