/* Library code reports a failure by filling an Error and returning false or NULL. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>

#include "base/compiler.h"

/* The values are the command's exit statuses. */
typedef enum {
    ERROR_NONE,
    ERROR_SYSTEM,
    ERROR_INPUT,
    ERROR_DEADLOCK,
    ERROR_TOO_SLOW, /* by --min-speedup */
    ERROR_CANNOT_RUN = 126,
    ERROR_NO_COMMAND
} ErrorKind;

typedef struct {
    ErrorKind kind;
    char message[8192];
} Error;

void error_set(Error *error, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3);
void error_append(Error *error, const char *format, ...) PRINTF_LIKE(2);
void error_append_list(Error *error, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Puts the place in front of a cause that deeper code gave. */
void error_prefix(Error *error, const char *format, ...) PRINTF_LIKE(2);

/* For `return FAIL(...)`. */
#define FAIL(error, kind, ...) (error_set(error, kind, __VA_ARGS__), false)
#define FAIL_NO_MEMORY(error) FAIL(error, ERROR_SYSTEM, "out of memory")
