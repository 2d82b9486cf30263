#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"
#include "base/text.h"
#include "traces/formats/binary.h"

const char *const BINARY_MAGICS[] = {"\x89smpsim\n", "\x89smpins\n"};

static uint64_t little_endian(const unsigned char *bytes, size_t count) {
    uint64_t number = 0;
    while (count-- > 0)
        number = number << 8 | bytes[count];
    return number;
}

static bool fail_as(const char *damage, Source *source, Error *error) {
    source->is_damaged = true;
    error_set(error, ERROR_INPUT, "the binary trace is %s at or after this record", damage);
    return source_blame(source, error);
}

static bool read_exactly(Source *source, void *bytes, size_t count, Error *error) {
    size_t got;
    return source_read_bytes(source, bytes, count, &got, error) &&
           (got == count || fail_as("truncated", source, error));
}

bool binary_read_header(BinaryReader *reader, Source *source, TraceHeader *header, Error *error) {
    unsigned char bytes[BINARY_MAGIC_BYTES + 4];
    if (!read_exactly(source, bytes, sizeof bytes, error))
        return false;
    header->version = (uint32_t)little_endian(bytes + BINARY_MAGIC_BYTES, 4);
    uint32_t latest = trace_latest_version(header->kind);
    if (header->version < 1 || header->version > latest) {
        error_set(error, ERROR_INPUT,
                  "this smpsim reads %s %u of the binary trace, but the file has version %u",
                  latest > 1 ? "versions 1 to" : "version", latest, header->version);
        return source_blame(source, error);
    }
    reader->block = calloc(1, sizeof(Block));
    return reader->block || FAIL_NO_MEMORY(error);
}

static bool check_nothing_follows(Source *source, Error *error) {
    char extra;
    size_t got;
    return source_read_bytes(source, &extra, 1, &got, error) &&
           (got == 0 || fail_as("corrupt", source, error));
}

/* The last block is empty. */
static bool read_block(Block *block, Source *source, Error *error) {
    unsigned char header[BLOCK_HEADER_BYTES];
    if (!read_exactly(source, header, sizeof header, error))
        return false;
    uLongf length = little_endian(header, 4);
    uLong packed_length = little_endian(header + 4, 4);
    if (length > LARGEST_BLOCK || packed_length > LARGEST_PACKED_BLOCK || !length != !packed_length)
        return fail_as("corrupt", source, error);
    if (!read_exactly(source, block->packed, packed_length, error))
        return false;
    block->length = length;
    block->position = 0;
    int status =
        length > 0 ? uncompress(block->plain, &length, block->packed, packed_length) : Z_OK;
    if (status == Z_MEM_ERROR)
        return FAIL_NO_MEMORY(error);
    block->checksum = (uint32_t)crc32(block->checksum, block->plain, (uInt)length);
    if (status != Z_OK || length != block->length ||
        block->checksum != little_endian(header + 8, 4))
        return fail_as("corrupt", source, error);
    return length > 0 || check_nothing_follows(source, error);
}

/* From here on, false with no error set means that the block ends inside a record. */
HOT_INLINE bool take_number(Block *block, uint64_t *number) {
    uint64_t sum = 0;
    size_t position = block->position;
    for (unsigned shift = 0; shift < 64 && position < block->length; shift += 7) {
        unsigned char byte = block->plain[position++];
        sum |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            block->position = position;
            *number = sum;
            return true;
        }
    }
    return false;
}

static const unsigned char *take_bytes(Block *block, uint64_t count) {
    if (count > block->length - block->position)
        return NULL;
    block->position += count;
    return block->plain + block->position - count;
}

static bool take_new_string(BinaryReader *reader, const char **text, Error *error) {
    uint64_t length;
    const unsigned char *bytes =
        take_number(reader->block, &length) ? take_bytes(reader->block, length) : NULL;
    if (!bytes)
        return false;
    *text = arena_text(&reader->texts, (const char *)bytes, length);
    if (!*text || !ARRAY_PUSH(reader->strings, *text))
        return FAIL_NO_MEMORY(error);
    const char *problem = name_problem(*text, length);
    return !problem || FAIL(error, ERROR_INPUT, "%s", problem);
}

static bool take_string(BinaryReader *reader, uint64_t code, const char **text, Error *error) {
    if (code == STRING_NEW)
        return take_new_string(reader, text, error);
    if (code == STRING_ABSENT || code - FIRST_KNOWN_STRING >= reader->strings.count)
        return false;
    *text = reader->strings.items[code - FIRST_KNOWN_STRING];
    return true;
}

static bool take_amount(Block *block, uint64_t code, Operand operand, double *amount,
                        Error *error) {
    *amount = (double)(code >> 1);
    if (code & 1) {
        const unsigned char *bytes =
            code == AMOUNT_IS_DOUBLE ? take_bytes(block, sizeof *amount) : NULL;
        if (!bytes)
            return false;
        uint64_t bits = little_endian(bytes, sizeof bits);
        memcpy(amount, &bits, sizeof bits);
    }
    return record_check_amount(*amount, operand, error);
}

static uint64_t next_address(uint64_t *last, uint64_t code) {
    return *last += code >> 1 ^ -(code & 1);
}

static bool take_operand(BinaryReader *reader, Operand operand, Record *record, Error *error) {
    uint64_t code;
    if (!take_number(reader->block, &code))
        return false;
    switch (operand) {
    case OPERAND_TIME:
    case OPERAND_COUNT:
        return take_amount(reader->block, code, operand, &record->amount, error);
    case OPERAND_ADDRESS:
    case OPERAND_TARGET:
        *(operand == OPERAND_ADDRESS ? &record->address : &record->target) =
            next_address(last_address_for(&reader->last, record->type), code);
        return true;
    case OPERAND_INTEGER:
        record->count = code;
        return true;
    case OPERAND_NAME:
        return take_string(reader, code, &record->name, error);
    case OPERAND_DETAIL:
        return take_string(reader, code, &record->detail, error);
    case OPERAND_OPTIONAL_DETAIL:
        return code == STRING_ABSENT || take_string(reader, code, &record->detail, error);
    }
    UNREACHABLE();
}

/* Nearly every record of an instruction trace is one. */
static bool take_branch(BinaryReader *reader, Record *branch) {
    uint64_t from;
    uint64_t to;
    if (!take_number(reader->block, &from) || !take_number(reader->block, &to))
        return false;
    branch->address = next_address(&reader->last.code, from);
    branch->target = next_address(&reader->last.code, to);
    return take_number(reader->block, &branch->count);
}

bool binary_read_record(BinaryReader *reader, Source *source, TraceHeader header, Record *record,
                        Error *error) {
    Block *block = reader->block;
    *record = (Record){.type = RECORD_END_OF_FILE};
    source->line++;
    if (block->position == block->length && !read_block(block, source, error))
        return false;
    if (block->length == 0)
        return true;
    unsigned type = block->plain[block->position++];
    if (!record_belongs_in(type, header))
        return fail_as("corrupt, or from a newer smpsim,", source, error);
    record->type = type;
    if (type == RECORD_BRANCH)
        return take_branch(reader, record) || fail_as("corrupt", source, error);
    error->kind = ERROR_NONE;
    for (const char *operand = STATEMENTS[type].operands; *operand; operand++)
        if (!take_operand(reader, (Operand)*operand, record, error))
            return error->kind == ERROR_NONE ? fail_as("corrupt", source, error)
                                             : source_blame(source, error);
    return true;
}

void binary_reader_free(BinaryReader *reader) {
    free(reader->block);
    free(reader->strings.items);
    arena_free(&reader->texts);
}
