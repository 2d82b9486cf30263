#include "base/error.h"

#include <stdio.h>
#include <string.h>

void error_append_list(Error *error, const char *format, va_list arguments) {
    size_t used = strlen(error->message);
    vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
}

void error_set(Error *error, ErrorKind kind, const char *format, ...) {
    error->kind = kind;
    error->message[0] = '\0';
    va_list arguments;
    va_start(arguments, format);
    error_append_list(error, format, arguments);
    va_end(arguments);
}

void error_append(Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error_append_list(error, format, arguments);
    va_end(arguments);
}

void error_prefix(Error *error, const char *format, ...) {
    Error cause = *error;
    error->message[0] = '\0';
    va_list arguments;
    va_start(arguments, format);
    error_append_list(error, format, arguments);
    va_end(arguments);
    error_append(error, "%s", cause.message);
}
