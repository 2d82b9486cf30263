/* Appends to the running thread's log, and numbers what its entries refer to. */
#include "capture/sources/valgrind/tool/deep/deep.h"

#include <pub_tool_aspacemgr.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_libcfile.h>

/* The core has these, though its headers for tools do not. */
SysRes VG_(am_shared_mmap_file_float_valgrind)(SizeT size, UInt access, Int file, Off64T offset);
SysRes VG_(am_mmap_anon_float_valgrind)(SizeT size);

DeepLog *deep;

/* The routine that is meant for tools has changed its type between releases. */
void *map_zeros(SizeT size) {
    SysRes mapping = VG_(am_mmap_anon_float_valgrind)(size);
    tl_assert2(!sr_isError(mapping), "smpsim's tracer is out of memory");
    return (void *)sr_Res(mapping);
}

void log_open(const HChar *path) {
    Int file = path ? VG_(fd_open)(path, VKI_O_RDWR, 0) : -1;
    if (file >= 0) {
        SysRes mapping = VG_(am_shared_mmap_file_float_valgrind)(
            sizeof *deep, VKI_PROT_READ | VKI_PROT_WRITE, file, 0);
        deep = sr_isError(mapping) ? NULL : (DeepLog *)sr_Res(mapping);
        VG_(close)(file);
    }
    if (!deep || deep->layout_size != sizeof *deep)
        deep = map_zeros(sizeof *deep);
}

static UInt claim(_Atomic uint32_t *count, UInt capacity) {
    for (UInt last = *count; last + 1 < capacity;)
        if (atomic_compare_exchange_weak(count, &last, last + 1))
            return last + 1;
    return 0;
}

/* The caller fills in a new entry. 0 if its table is full. */
UInt log_number(ULong key, _Atomic uint32_t *count, UInt capacity, Bool *is_new) {
    key = scramble(key + (ULong)((Addr)count - (Addr)deep) * 0x9e3779b97f4a7c15) | 1;
    *is_new = False;
    for (ULong place = key >> 32;; place++) {
        NumberSlot *slot = &deep->numbers[place % NUMBER_SLOTS];
        uint64_t found = slot->key;
        if (found == 0 && *count + 1 >= capacity)
            return 0;
        if (found == 0 && atomic_compare_exchange_strong(&slot->key, &found, key)) {
            slot->number = claim(count, capacity);
            *is_new = slot->number != 0;
            return slot->number;
        }
        if (found == key)
            return slot->number;
    }
}

static Bool note_full(void) {
    deep->is_full = true;
    return False;
}

static Bool begin_record(void) {
    UInt number = claim(&deep->thread_count, MOST_DEEP_THREADS);
    const ThreadIdentity *identity = &self->identity;
    if (number == 0)
        return note_full();
    self->record = &deep->threads[number];
    *self->record = (DeepThread){identity->thread, identity->image, identity->routine_site,
                                 identity->id, .first_clock = self->first_clock};
    return True;
}

/* What a thread did before the window opened is left behind. */
Bool log_is_open(void) {
    const ThreadIdentity *identity = &self->identity;
    if (!identity->window || deep->is_full)
        return False;
    if (*identity->window == identity->open_window)
        return self->record || begin_record();
    self->first_clock = self->logged_clock = clock_now();
    return False;
}

static Bool add_chunk(void) {
    UInt number = claim(&deep->chunk_count, MOST_DEEP_CHUNKS);
    if (number == 0)
        return note_full();
    *(self->chunk ? &deep->chunks[self->chunk].next : &self->record->first_chunk) = number;
    self->chunk = number;
    return True;
}

void log_append(Entry entry) {
    self->waits +=
        entry.type == ENTRY_WOKEN || entry.type == EVENT_WAIT_END || entry.type == EVENT_BARRIER;
    if (!log_is_open())
        return;
    UInt count = self->record->entry_count;
    if (count % CHUNK_ENTRIES == 0 && !add_chunk())
        return;
    entry.clock = self->logged_clock = larger(entry.clock, self->logged_clock);
    entry.time = entry.time ? entry.time : time_now();
    deep->chunks[self->chunk].entries[count % CHUNK_ENTRIES] = entry;
    atomic_store_explicit(&self->record->entry_count, count + 1, memory_order_release);
}

void log_event(Entry entry) {
    takes_log_open();
    entry.clock = clock_now();
    log_append(entry);
}

Entry entry_about(EntryType type, const MemoryAccess *access, UInt line) {
    return (Entry){access->clock,
                   .object = line,
                   .site = access->code ? site_of(access->code) : 0,
                   .type = (uint8_t)type,
                   .offset = (uint8_t)(access->word.key % LINE_BYTES),
                   .size = (uint8_t)access->size};
}

static Bool is_part_of_spinning(const Entry *entry) {
    return entry->type == ENTRY_READ || entry->type == ENTRY_ATOMIC || entry->type == ENTRY_TICK;
}

/* Takes back the steps since `clock`, which turn out to have been spinning. */
void log_rewind(ULong clock) {
    while (self->logged_clock > clock && self->chunk && log_is_open()) {
        UInt place = (self->record->entry_count - 1) % CHUNK_ENTRIES;
        const Entry *last = &deep->chunks[self->chunk].entries[place];
        if (place == 0 || !is_part_of_spinning(last))
            break;
        self->record->entry_count--;
        self->logged_clock = last[-1].clock;
    }
    clock_set(larger(clock, self->logged_clock));
    self->last_tick = smaller(self->last_tick, clock_now());
}
