/* Chooses, from a call stack, the caller that says which lock this is. */
#pragma once

#include "capture/names/symbols.h"

typedef struct {
    Symbol symbol;
    Location location; /* module 0 if there is no such caller */
} Caller;

/* Whether it is the language's own, such as std::mutex's, or only starts a thread. */
bool is_library_code(Symbol symbol);

/* The innermost function at a return address that is not the system's own, such as std::mutex's. */
Caller caller_at(Symbols *symbols, Location return_address);

/* The function whose critical section a lock's first hold was. */
Caller holder_of(Symbols *symbols, const Origin *origin);

typedef struct {
    Caller maker;
    Caller user;     /* the next that is no wrapper */
    bool is_wrapper; /* the maker is a wrapper, whose own name says nothing */
} Makers;

/* For a lock that an init call made. */
Makers makers_of(Symbols *symbols, const Origin *origin);
