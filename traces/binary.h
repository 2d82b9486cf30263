/* The binary form of a lock trace. docs/binary-trace.md specifies it. */
#pragma once

#include <stdio.h>

#include "sim/names.h"
#include "traces/record.h"
#include "traces/source.h"

#define BINARY_MAGIC "\x89smpsim\n"

enum {
    BINARY_MAGIC_BYTES = sizeof BINARY_MAGIC - 1,
    BINARY_VERSION = 1,
    BLOCK_HEADER_BYTES = 12,
    LARGEST_BLOCK = 1 << 20,
    LARGEST_PACKED_BLOCK = LARGEST_BLOCK + LARGEST_BLOCK / 100,
};

enum { STRING_ABSENT, STRING_NEW, FIRST_KNOWN_STRING };
enum { AMOUNT_IS_DOUBLE = 1 };

typedef struct {
    unsigned char plain[LARGEST_BLOCK], packed[LARGEST_PACKED_BLOCK];
    size_t length, position;
    uint32_t checksum; /* of the plain bytes of all blocks so far */
} Block;

typedef struct {
    Block *block;
    ARRAY(const char *) strings;
    Arena texts;
} BinaryReader;

/* The source is at its magic number. Errors give the record's number in place of a line's. */
bool binary_read_header(BinaryReader *reader, Source *source, Error *error);
bool binary_read_record(BinaryReader *reader, Source *source, Record *record, Error *error);
void binary_reader_free(BinaryReader *reader);

typedef struct {
    Block *block;
    Names strings;
} BinaryWriter;

/* These return false if memory runs out. Write errors are left on the stream. */
bool binary_write_header(BinaryWriter *writer, FILE *out);
bool binary_write_record(BinaryWriter *writer, FILE *out, const Record *record);
void binary_writer_free(BinaryWriter *writer);
