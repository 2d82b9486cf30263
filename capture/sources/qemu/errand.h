/* What smpsim, its plug-in and the guest's first process agree on. */
#pragma once

/* In the initial file system: texts that each end with a NUL, and begin with an ErrandPart. */
#define ERRAND_FILE "errand"
#define PIPED_FILE "piped" /* there too: what came down a pipe to standard input */

typedef enum {
    PART_MODULE = 'm',  /* a file to load into the kernel */
    PART_VISIBLE = 'v', /* a path of the host's that one of the guest's own folders would hide */
    PART_FOLDER = 'd',
    PART_INPUT = 'i', /* a path of the host's, or PIPED_FILE; without it, reading fails */
    PART_PROGRAM = 'p',
    PART_ARGUMENT = 'a',
    PART_VARIABLE = 'e',
} ErrandPart;

/* QEMU's tags for the host's files, and for the one folder that the guest's first process writes.
 */
#define HOST_TAG "host"
#define EXCHANGE_TAG "exchange"

/* The files in that folder. */
#define SYMBOLS_FILE "kallsyms"
#define TYPES_FILE "btf"
#define OUTPUT_FILE "stdout"
#define ERRORS_FILE "stderr"
#define STATUS_FILE "status"

/* A line on the console that says why the guest gave up starts with this. */
#define GUEST_FAILURE "smpsim-guest: "

/* A mark is a `nopl` with one of these for its displacement. */
enum { MARK_START = 0x534d5001, MARK_STOP, MARK_COMMIT };

#define PUT_MARK(mark) __asm__ volatile("nopl %c0(%%rax)" : : "i"(mark) : "memory")
