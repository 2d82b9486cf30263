/* The processor's sizes. This is also for code that has no C library. */
#pragma once

enum { LINE_BYTES = 64, SMALLEST_PAGE_BYTES = 4096 };

#ifdef __x86_64__
enum { LARGEST_PAGE_BYTES = SMALLEST_PAGE_BYTES };
#else
enum { LARGEST_PAGE_BYTES = 65536 };
#endif
