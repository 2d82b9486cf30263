#include "capture/sources/supervisor/jvm.h"

#include <string.h>

#include "base/text.h"
#include "capture/sources/supervisor/threads.h"

/* A field that has moved from one type to another has a pattern. With no field, it is the type's
 * size. Those from MONITOR_OWNER_ID on are not in every release. */
#define EACH_FIELD(ROW)                                                                            \
    ROW(VERSION, "Abstract_VM_Version", "_vm_major_version")                                       \
    ROW(HEAPS, "CodeCache", "_heaps")                                                              \
    ROW(ARRAY_LENGTH, "GrowableArrayBase", "_len")                                                 \
    ROW(ARRAY_DATA, "GrowableArray<int>", "_data")                                                 \
    ROW(HEAP_MEMORY, "CodeHeap", "_memory")                                                        \
    ROW(HEAP_SEGMENTS, "CodeHeap", "_segmap")                                                      \
    ROW(HEAP_SHIFT, "CodeHeap", "_log2_segment_size")                                              \
    ROW(SPACE_LOW, "VirtualSpace", "_low")                                                         \
    ROW(SPACE_HIGH, "VirtualSpace", "_high")                                                       \
    ROW(BLOCK_SIZE, "HeapBlock", "")                                                               \
    ROW(BLOB_NAME, "CodeBlob", "_name")                                                            \
    ROW(BLOB_FRAME, "CodeBlob", "_frame_size")                                                     \
    ROW(COMPILED_METHOD, "*ethod", "_method")                                                      \
    ROW(METHOD_CONSTANT, "Method", "_constMethod")                                                 \
    ROW(METHOD_POOL, "ConstMethod", "_constants")                                                  \
    ROW(METHOD_NAME, "ConstMethod", "_name_index")                                                 \
    ROW(METHOD_CODE_BYTES, "ConstMethod", "_code_size")                                            \
    ROW(METHOD_SIZE, "ConstMethod", "")                                                            \
    ROW(METHOD_FLAGS, "ConstMethod", "_flags*")                                                    \
    ROW(POOL_CLASS, "ConstantPool", "_pool_holder")                                                \
    ROW(POOL_SIZE, "ConstantPool", "")                                                             \
    ROW(CLASS_NAME, "Klass", "_name")                                                              \
    ROW(TEXT_LENGTH, "Symbol", "_length")                                                          \
    ROW(TEXT_BODY, "Symbol", "_body")                                                              \
    ROW(OBJECTS, "Universe", "_collectedHeap")                                                     \
    ROW(OBJECTS_RANGE, "CollectedHeap", "_reserved")                                               \
    ROW(TIER, "nmethod", "_comp_level")                                                            \
    ROW(MONITOR_OWNER_ID, "JavaThread", "_monitor_owner_id")                                       \
    ROW(POOL_FILE, "ConstantPool", "_source_file_name_index")                                      \
    ROW(CODE_ADDRESS, "CodeBlob", "_code_begin")                                                   \
    ROW(CODE_OFFSET, "CodeBlob", "_code_offset")                                                   \
    ROW(PLACES, "nmethod", "_scopes_pcs_offset")                                                   \
    ROW(PLACES_END, "nmethod", "_dependencies_offset")                                             \
    ROW(SCOPES_ADDRESS, "*ethod", "_scopes_data_begin")                                            \
    ROW(SCOPES_OFFSET, "nmethod", "_scopes_data_offset")                                           \
    ROW(METHODS_OFFSET, "nmethod", "_metadata_offset")                                             \
    ROW(FIXED_DATA, "nmethod", "_immutable_data")                                                  \
    ROW(CHANGING_DATA, "CodeBlob", "_mutable_data")                                                \
    ROW(RELOCATION_BYTES, "CodeBlob", "_relocation_size")

#define NAME_FIELD(name, ...) name,
#define DESCRIBE_FIELD(name, type, field) {type, field},
typedef enum { EACH_FIELD(NAME_FIELD) FIELD_COUNT } Field;

static const struct { const char *type, *field; } FIELDS[] = {EACH_FIELD(DESCRIBE_FIELD)};

struct Jvm {
    Arena *arena;
    Tracee *thread;               /* that is being looked at */
    uint64_t places[FIELD_COUNT]; /* an offset, a size, or a static field's address */
    bool has[FIELD_COUNT];
    uint64_t version;
    uint64_t objects[2]; /* where the heap starts, and its words; once that is known */
};

/* 0 if it cannot be read. */
static uint64_t number_at(const Jvm *jvm, uint64_t address, size_t size) {
    uint64_t number = 0;
    return thread_read(jvm->thread, address, &number, size) ? number : 0;
}

static uint64_t field_of(const Jvm *jvm, uint64_t record, Field field, size_t size) {
    return number_at(jvm, record + jvm->places[field], size);
}

typedef struct {
    Jvm *jvm;
    Symbols *symbols;
    const Mapping *library;
} TableReader;

static uint64_t exported(const TableReader *reader, const char *name) {
    uint64_t offset = symbols_find_named(reader->symbols, reader->library->module, name);
    return number_at(reader->jvm, reader->library->start - reader->library->place + offset, 8);
}

static void note_entry(Jvm *jvm, const char *type, const char *field, uint64_t place) {
    bool is_method = strcmp(type, "nmethod") == 0 || strcmp(type, "CompiledMethod") == 0;
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if ((*FIELDS[i].type == '*' ? is_method : strcmp(FIELDS[i].type, type) == 0) &&
            matches_pattern(FIELDS[i].field, field)) {
            jvm->places[i] = place;
            jvm->has[i] = true;
        }
    }
}

enum { MOST_ENTRIES = 4096, LONGEST_NAME = 128 };

static void read_fields(const TableReader *reader) {
    Jvm *jvm = reader->jvm;
    uint64_t stride = exported(reader, "gHotSpotVMStructEntryArrayStride");
    uint64_t type_at = exported(reader, "gHotSpotVMStructEntryTypeNameOffset");
    uint64_t field_at = exported(reader, "gHotSpotVMStructEntryFieldNameOffset");
    uint64_t offset_at = exported(reader, "gHotSpotVMStructEntryOffsetOffset");
    uint64_t address_at = exported(reader, "gHotSpotVMStructEntryAddressOffset");
    uint64_t entry = exported(reader, "gHotSpotVMStructs");
    for (int i = 0; i < MOST_ENTRIES && number_at(jvm, entry + type_at, 8); i++, entry += stride) {
        char type[LONGEST_NAME];
        char field[LONGEST_NAME];
        thread_read_text(jvm->thread, number_at(jvm, entry + type_at, 8), type, sizeof type);
        thread_read_text(jvm->thread, number_at(jvm, entry + field_at, 8), field, sizeof field);
        note_entry(jvm, type, field,
                   number_at(jvm, entry + offset_at, 8) + number_at(jvm, entry + address_at, 8));
    }
}

static void read_sizes(const TableReader *reader) {
    Jvm *jvm = reader->jvm;
    uint64_t stride = exported(reader, "gHotSpotVMTypeEntryArrayStride");
    uint64_t type_at = exported(reader, "gHotSpotVMTypeEntryTypeNameOffset");
    uint64_t size_at = exported(reader, "gHotSpotVMTypeEntrySizeOffset");
    uint64_t entry = exported(reader, "gHotSpotVMTypes");
    for (int i = 0; i < MOST_ENTRIES && number_at(jvm, entry + type_at, 8); i++, entry += stride) {
        char type[LONGEST_NAME];
        thread_read_text(jvm->thread, number_at(jvm, entry + type_at, 8), type, sizeof type);
        note_entry(jvm, type, "", number_at(jvm, entry + size_at, 8));
    }
}

Jvm *jvm_open(Symbols *symbols, Tracee *thread, const Mapping *library) {
    Jvm found = {symbols->arena, .thread = thread};
    TableReader reader = {&found, symbols, library};
    read_fields(&reader);
    read_sizes(&reader);
    for (size_t i = 0; i < MONITOR_OWNER_ID; i++)
        if (!found.has[i])
            return NULL;
    found.version = field_of(&found, 0, VERSION, 4);
    Jvm *jvm = ARENA_NEW(symbols->arena, Jvm, 1);
    return jvm ? memcpy(jvm, &found, sizeof found) : NULL;
}

static const char *read_symbol(const Jvm *jvm, uint64_t symbol) {
    char text[512];
    size_t length = sooner_of(field_of(jvm, symbol, TEXT_LENGTH, 2), sizeof text);
    if (length == 0 || !thread_read(jvm->thread, symbol + jvm->places[TEXT_BODY], text, length))
        return NULL;
    for (size_t i = 0; i < length; i++)
        text[i] = (char)(text[i] == '/' ? '.' : text[i]);
    return arena_text(jvm->arena, text, length);
}

static const char *read_constant(const Jvm *jvm, uint64_t pool, uint64_t number) {
    return number ? read_symbol(jvm, number_at(jvm, pool + jvm->places[POOL_SIZE] + 8 * number, 8))
                  : NULL;
}

/* HotSpot's packed numbers have six bits in each byte but the last. Since 20, no byte is 0. */
static uint32_t next_number(const Jvm *jvm, uint64_t *at) {
    enum { FIRST_HIGH = 192, MOST_BYTES = 5 };
    uint32_t number = 0;
    for (int i = 0; i < MOST_BYTES; i++) {
        uint32_t byte = (uint32_t)number_at(jvm, (*at)++, 1);
        number += (byte - (jvm->version >= 20)) << 6 * i;
        if (byte < FIRST_HIGH)
            break;
    }
    return number;
}

static uint32_t next_signed(const Jvm *jvm, uint64_t *at) {
    uint32_t number = next_number(jvm, at);
    return number >> 1 ^ -(number & 1);
}

/* The table follows the bytecodes. A byte holds a small step in both, or else says that two follow.
 */
static int line_of(const Jvm *jvm, uint64_t constant, uint64_t bytecode) {
    enum { HAS_LINES = 1, LONG_STEP = 0xff, MOST_STEPS = 4096 };
    uint64_t at =
        constant + jvm->places[METHOD_SIZE] + field_of(jvm, constant, METHOD_CODE_BYTES, 2);
    uint32_t place = 0;
    uint32_t line = 0;
    uint32_t best_place = 0;
    uint32_t best_line = 0;
    bool has_lines = field_of(jvm, constant, METHOD_FLAGS, 1) & HAS_LINES;
    for (uint32_t step, count = 0;
         has_lines && count < MOST_STEPS && (step = (uint32_t)number_at(jvm, at++, 1)); count++) {
        place += step == LONG_STEP ? next_signed(jvm, &at) : step >> 3;
        line += step == LONG_STEP ? next_signed(jvm, &at) : step & 7;
        if (place <= bytecode && place >= best_place) {
            best_place = place;
            best_line = line;
        }
    }
    return (int)best_line;
}

static bool is_library(const char *class_name) {
    static const char *const patterns[] = {"java.*", "javax.*", "jdk.*", "sun.*", "*$$Lambda*"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (matches_pattern(patterns[i], class_name))
            return true;
    return false;
}

static Symbol name_method(const Jvm *jvm, uint64_t constant, uint64_t bytecode) {
    uint64_t pool = field_of(jvm, constant, METHOD_POOL, 8);
    const char *class_name =
        read_symbol(jvm, field_of(jvm, field_of(jvm, pool, POOL_CLASS, 8), CLASS_NAME, 8));
    const char *name =
        class_name ? read_constant(jvm, pool, field_of(jvm, constant, METHOD_NAME, 2)) : NULL;
    if (!name)
        return (Symbol){0};
    const char *file =
        jvm->has[POOL_FILE] ? read_constant(jvm, pool, field_of(jvm, pool, POOL_FILE, 2)) : NULL;
    const char *short_name = strrchr(class_name, '.') ? strrchr(class_name, '.') + 1 : class_name;
    return (Symbol){arena_format(jvm->arena, "%s.%s", short_name, name), .file = file,
                    file ? line_of(jvm, constant, bytecode) : 0, is_library(class_name)};
}

Symbol jvm_find_method(Jvm *jvm, Tracee *thread, uint64_t method, uint64_t bytecode) {
    jvm->thread = thread;
    uint64_t constant = field_of(jvm, method, METHOD_CONSTANT, 8);
    return name_method(jvm, constant, bytecode - constant - jvm->places[METHOD_SIZE]);
}

/* Each segment's byte says how far back to look for the first of its block. */
static uint64_t blob_in_heap(const Jvm *jvm, uint64_t heap, uint64_t address) {
    enum { FREE = 0xff };
    uint64_t low = field_of(jvm, heap + jvm->places[HEAP_MEMORY], SPACE_LOW, 8);
    if (address < low || address >= field_of(jvm, heap + jvm->places[HEAP_MEMORY], SPACE_HIGH, 8))
        return 0;
    uint64_t map = field_of(jvm, heap + jvm->places[HEAP_SEGMENTS], SPACE_LOW, 8);
    uint64_t shift = field_of(jvm, heap, HEAP_SHIFT, 4) % 64;
    uint64_t segment = (address - low) >> shift;
    for (uint64_t back; (back = number_at(jvm, map + segment, 1)); segment -= back)
        if (back == FREE || back > segment)
            return 0;
    return low + (segment << shift) + jvm->places[BLOCK_SIZE];
}

static uint64_t find_blob(const Jvm *jvm, uint64_t address) {
    enum { MOST_HEAPS = 8 };
    uint64_t heaps = field_of(jvm, 0, HEAPS, 8);
    uint64_t count = sooner_of(field_of(jvm, heaps, ARRAY_LENGTH, 4), MOST_HEAPS);
    uint64_t blob = 0;
    for (uint64_t i = 0; !blob && i < count; i++)
        blob = blob_in_heap(jvm, number_at(jvm, field_of(jvm, heaps, ARRAY_DATA, 8) + 8 * i, 8),
                            address);
    return blob;
}

/* Where a compiled method keeps what it knows of its inlined calls. */
typedef struct {
    uint64_t code, places, places_end, scopes, methods;
} Scopes;

/* All zeros for a release that has them in neither of the two known ways. */
static Scopes find_scopes(const Jvm *jvm, uint64_t blob) {
    if (jvm->has[SCOPES_ADDRESS] && jvm->has[CODE_ADDRESS])
        return (Scopes){field_of(jvm, blob, CODE_ADDRESS, 8), blob + field_of(jvm, blob, PLACES, 4),
                        blob + field_of(jvm, blob, PLACES_END, 4),
                        field_of(jvm, blob, SCOPES_ADDRESS, 8),
                        blob + field_of(jvm, blob, METHODS_OFFSET, 4)};
    if (!jvm->has[FIXED_DATA] || !jvm->has[CHANGING_DATA] || !jvm->has[RELOCATION_BYTES])
        return (Scopes){0};
    uint64_t fixed = field_of(jvm, blob, FIXED_DATA, 8);
    uint64_t scopes = fixed + field_of(jvm, blob, SCOPES_OFFSET, 4);
    return (Scopes){
        blob + field_of(jvm, blob, CODE_OFFSET, 4), fixed + field_of(jvm, blob, PLACES, 4), scopes,
        scopes, field_of(jvm, blob, CHANGING_DATA, 8) + field_of(jvm, blob, RELOCATION_BYTES, 4)};
}

/* Only calls and safepoints are described, so the next of those has to do. 0 if there is none. */
static uint32_t scope_at(const Jvm *jvm, Scopes scopes, uint64_t address) {
    enum { PLACE_BYTES = 16 };
    uint64_t low = 0;
    for (uint64_t high = (scopes.places_end - scopes.places) / PLACE_BYTES; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if ((int32_t)number_at(jvm, scopes.places + middle * PLACE_BYTES, 4) <=
            (int64_t)(address - scopes.code))
            low = middle + 1;
        else
            high = middle;
    }
    uint64_t place = scopes.places + low * PLACE_BYTES;
    return place < scopes.places_end ? (uint32_t)number_at(jvm, place + 4, 4) : 0;
}

static void name_compiled(const Jvm *jvm, uint64_t blob, uint64_t address, InlineChain *chain) {
    Scopes scopes = find_scopes(jvm, blob);
    uint64_t outermost = field_of(jvm, blob, COMPILED_METHOD, 8);
    uint64_t method = 0;
    for (uint32_t scope = scope_at(jvm, scopes, address); scope && chain->count < MOST_INLINED;) {
        uint64_t at = scopes.scopes + scope;
        scope = next_number(jvm, &at);
        method = number_at(jvm, scopes.methods + 8 * (next_number(jvm, &at) - UINT64_C(1)), 8);
        uint32_t bytecode = next_number(jvm, &at);
        Symbol call =
            name_method(jvm, field_of(jvm, method, METHOD_CONSTANT, 8), bytecode - (bytecode > 0));
        if (call.name)
            chain->calls[chain->count++] = call;
    }
    if (method != outermost || chain->count == 0)
        *chain = (InlineChain){{name_method(jvm, field_of(jvm, outermost, METHOD_CONSTANT, 8), 0)},
                               .count = 1};
}

void jvm_find_code(Jvm *jvm, Tracee *thread, uint64_t address, JavaCode *code) {
    jvm->thread = thread;
    uint64_t blob = find_blob(jvm, address);
    char name[LONGEST_NAME];
    thread_read_text(thread, field_of(jvm, blob, BLOB_NAME, 8), name, sizeof name);
    code->chain.count = 0;
    code->frame_bytes = 8 * (int64_t)(int16_t)field_of(jvm, blob, BLOB_FRAME, 2);
    code->sort = !blob || !*name                     ? JAVA_NONE
                 : matches_pattern("*nmethod", name) ? JAVA_COMPILED
                 : strcmp(name, "Interpreter") == 0  ? JAVA_INTERPRETER
                                                     : JAVA_STUB;
    uint64_t tier = code->sort == JAVA_COMPILED ? field_of(jvm, blob, TIER, 1) : 0;
    code->is_profiled = code->sort == JAVA_INTERPRETER || tier == 2 || tier == 3;
    if (code->sort == JAVA_COMPILED)
        name_compiled(jvm, blob, address, &code->chain);
    if (code->chain.count == 0 || !code->chain.calls[0].name)
        code->chain = (InlineChain){{{"the JVM", .is_library = true}}, .count = 1};
}

/* It swaps the object's header, for one that is marked or for an address on the stack; or it makes
 * the thread the owner of a monitor that has been contended. */
bool jvm_has_taken_monitor(Jvm *jvm, const ThreadCopy *copy) {
    enum { STATE_BITS = 7, UNLOCKED = 1, FRAME_BYTES = 4096, MARKS_SINCE = 21 };
    Touch touch = copy->touch;
    const uint64_t *general = copy->registers.general;
    if (touch.size != 8 || general[AX] != touch.before)
        return false;
    if ((touch.before & STATE_BITS) == UNLOCKED)
        return touch.after - general[SP] < FRAME_BYTES ||
               (jvm->version >= MARKS_SINCE && touch.after == touch.before - UNLOCKED);
    jvm->thread = copy->memory.thread;
    uint64_t owner = jvm->has[MONITOR_OWNER_ID] ? field_of(jvm, general[R15], MONITOR_OWNER_ID, 8)
                                                : general[R15];
    return touch.before == 0 && touch.after == owner;
}

bool jvm_has_object_at(Jvm *jvm, Tracee *thread, uint64_t address) {
    jvm->thread = thread;
    if (jvm->objects[1] == 0)
        thread_read(thread, field_of(jvm, 0, OBJECTS, 8) + jvm->places[OBJECTS_RANGE], jvm->objects,
                    sizeof jvm->objects);
    return (address - jvm->objects[0]) / 8 < jvm->objects[1];
}
