/* The binary form of a trace. docs/traces.md specifies it. */
#pragma once

#include <stdio.h>

#include "base/names.h"
#include "base/source.h"
#include "traces/formats/record.h"

/* By TraceKind. */
extern const char *const BINARY_MAGICS[];

enum {
    BINARY_MAGIC_BYTES = 8,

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

/* Addresses are stored as differences from the last of their sort, code or data. */
typedef struct {
    uint64_t code, data;
} LastAddresses;

static inline uint64_t *last_address_for(LastAddresses *last, RecordType type) {
    return type == RECORD_BRANCH ? &last->code : &last->data;
}

typedef struct {
    Block *block;
    ARRAY(const char *) strings;
    Arena texts;
    LastAddresses last;
} BinaryReader;

/* The source is at its magic number. Errors give the record's number in place of a line's. */
bool binary_read_header(BinaryReader *reader, Source *source, TraceHeader *header, Error *error);
bool binary_read_record(BinaryReader *reader, Source *source, TraceHeader header, Record *record,
                        Error *error);
void binary_reader_free(BinaryReader *reader);

typedef struct {
    Block *block;
    Names strings;
    LastAddresses last;
    int compression; /* zlib's level */
} BinaryWriter;

/* These return false if memory runs out. Write errors are left on the stream. */
bool binary_write_header(BinaryWriter *writer, FILE *out, TraceHeader header);
bool binary_write_record(BinaryWriter *writer, FILE *out, const Record *record);
void binary_writer_free(BinaryWriter *writer);
