#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "traces/formats/binary.h"

enum { LARGEST_RECORD = 2 * MAX_NAME_BYTES + 64, COMPRESSION_LEVEL = 3 };

static void write_word(FILE *out, uint64_t word) {
    for (int shift = 0; shift < 32; shift += 8)
        fputc((int)(word >> shift & 0xff), out);
}

bool binary_write_header(BinaryWriter *writer, FILE *out, TraceHeader header) {
    *writer = (BinaryWriter){.block = calloc(1, sizeof(Block)), .compression = COMPRESSION_LEVEL};
    fputs(BINARY_MAGICS[header.kind], out);
    write_word(out, header.version);
    return writer->block != NULL;
}

static bool write_block(Block *block, int compression, FILE *out) {
    uLongf packed_length = block->length > 0 ? sizeof block->packed : 0;
    if (block->length > 0 &&
        compress2(block->packed, &packed_length, block->plain, block->length, compression) != Z_OK)
        return false;
    block->checksum = (uint32_t)crc32(block->checksum, block->plain, (uInt)block->length);
    write_word(out, block->length);
    write_word(out, packed_length);
    write_word(out, block->checksum);
    fwrite(block->packed, 1, packed_length, out);
    block->length = 0;
    return true;
}

static void put_number(Block *block, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        block->plain[block->length++] = (unsigned char)(number | 0x80);
    block->plain[block->length++] = (unsigned char)number;
}

static void put_amount(Block *block, double amount) {
    if (amount == floor(amount) && amount < 0x1p53) {
        put_number(block, (uint64_t)amount << 1);
        return;
    }
    put_number(block, AMOUNT_IS_DOUBLE);
    uint64_t bits;
    memcpy(&bits, &amount, sizeof bits);
    for (int shift = 0; shift < 64; shift += 8)
        block->plain[block->length++] = (unsigned char)(bits >> shift);
}

/* Small differences of either sign become small numbers. */
static void put_address(Block *block, uint64_t *last, uint64_t address) {
    uint64_t difference = address - *last;
    put_number(block, difference << 1 ^ -(difference >> 63));
    *last = address;
}

static bool put_string(BinaryWriter *writer, const char *text) {
    Block *block = writer->block;
    uint32_t known = names_count(&writer->strings);
    uint32_t number = text ? names_add(&writer->strings, 0, text) : 0;
    if (!text) {
        put_number(block, STRING_ABSENT);
    } else if (number < known) {
        put_number(block, (uint64_t)number + FIRST_KNOWN_STRING);
    } else {
        put_number(block, STRING_NEW);
        size_t length = strnlen(text, MAX_NAME_BYTES);
        put_number(block, length);
        memcpy(block->plain + block->length, text, length);
        block->length += length;
    }
    return number != NO_NAME;
}

static bool put_operand(BinaryWriter *writer, Operand operand, const Record *record) {
    switch (operand) {
    case OPERAND_TIME:
    case OPERAND_COUNT:
        put_amount(writer->block, record->amount);
        return true;
    case OPERAND_ADDRESS:
    case OPERAND_TARGET:
        put_address(writer->block, last_address_for(&writer->last, record->type),
                    operand == OPERAND_ADDRESS ? record->address : record->target);
        return true;
    case OPERAND_INTEGER:
        put_number(writer->block, record->count);
        return true;
    case OPERAND_NAME:
        return put_string(writer, record->name);
    case OPERAND_DETAIL:
    case OPERAND_OPTIONAL_DETAIL:
        return put_string(writer, record->detail);
    }
    UNREACHABLE();
}

bool binary_write_record(BinaryWriter *writer, FILE *out, const Record *record) {
    Block *block = writer->block;
    bool is_last = record->type == RECORD_END_OF_FILE;
    if (block->length > (is_last ? 0 : LARGEST_BLOCK - LARGEST_RECORD) &&
        !write_block(block, writer->compression, out))
        return false;
    if (is_last)
        return write_block(block, writer->compression, out);
    block->plain[block->length++] = (unsigned char)record->type;
    for (const char *operand = STATEMENTS[record->type].operands; *operand; operand++)
        if (!put_operand(writer, (Operand)*operand, record))
            return false;
    return true;
}

void binary_writer_free(BinaryWriter *writer) {
    free(writer->block);
    names_free(&writer->strings);
}
