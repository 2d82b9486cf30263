/* What smpsim knows of Linux: its routines, and the data that the plug-in reads. */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "capture/sources/qemu/symbols.h"

/* The first pattern that matches a symbol counts. */
static const struct {
    const char *pattern;
    RoutineRole role;
    KernelLockSort sort;
} ROUTINES[] = {
    {"_raw_spin_lock*", ROUTINE_ACQUIRE, SORT_SPIN_LOCK},
    {"_raw_spin_trylock*", ROUTINE_TRY, SORT_SPIN_LOCK},
    {"_raw_spin_unlock*", ROUTINE_RELEASE, SORT_SPIN_LOCK},
    {"_raw_read_lock*", ROUTINE_ACQUIRE_SHARED, SORT_RWLOCK},
    {"_raw_read_trylock", ROUTINE_TRY_SHARED, SORT_RWLOCK},
    {"_raw_read_unlock*", ROUTINE_RELEASE, SORT_RWLOCK},
    {"_raw_write_lock*", ROUTINE_ACQUIRE, SORT_RWLOCK},
    {"_raw_write_trylock", ROUTINE_TRY, SORT_RWLOCK},
    {"_raw_write_unlock*", ROUTINE_RELEASE, SORT_RWLOCK},
    {"mutex_lock*", ROUTINE_ACQUIRE, SORT_MUTEX},
    {"mutex_trylock", ROUTINE_TRY, SORT_MUTEX},
    {"mutex_unlock", ROUTINE_RELEASE, SORT_MUTEX},
    {"down_read_trylock", ROUTINE_TRY_SHARED, SORT_RWSEM},
    {"down_read*", ROUTINE_ACQUIRE_SHARED, SORT_RWSEM},
    {"down_write_trylock", ROUTINE_TRY, SORT_RWSEM},
    {"down_write*", ROUTINE_ACQUIRE, SORT_RWSEM},
    {"up_read*", ROUTINE_RELEASE, SORT_RWSEM},
    {"up_write", ROUTINE_RELEASE, SORT_RWSEM},
    {"asm_sysvec_call_function*", .role = ROUTINE_CROSS_CALL},
    {"asm_sysvec_*", .role = ROUTINE_INTERRUPT},
    {"asm_common_interrupt", .role = ROUTINE_INTERRUPT},
    {"asm_exc_*", .role = ROUTINE_EXCEPTION},
    {"__do_softirq", .role = ROUTINE_SOFT_INTERRUPT},
    {"handle_softirqs", .role = ROUTINE_SOFT_INTERRUPT},
    {"try_to_wake_up", .role = ROUTINE_WAKE},
    {"wake_up_new_task", .role = ROUTINE_START_TASK},
    {"__schedule", .role = ROUTINE_SCHEDULE},
    {"io_schedule", .role = ROUTINE_AWAIT_IO},
    {"io_schedule_timeout", .role = ROUTINE_AWAIT_IO},
    {"p9_client_rpc", .role = ROUTINE_ASK_HOST},
    {"p9_client_zc_rpc", .role = ROUTINE_ASK_HOST},
    {"kfree", .role = ROUTINE_FREE},
    {"kmem_cache_free*", .role = ROUTINE_FREE},
    {"schedule_tail", .role = ROUTINE_NEW_TASK},
};

/* The compiler adds to the name of a routine that it has adapted, or of a part that it moved away.
 */
static void consider(KernelSymbol symbol, KernelLog *log) {
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(symbol.name, "."), symbol.name);
    if (strstr(symbol.name, ".cold") || strstr(symbol.name, ".part") ||
        symbol.address < KERNEL_TEXT)
        return;
    for (size_t i = 0; i < COUNT_OF(ROUTINES) && log->routine_count < MOST_ROUTINES; i++) {
        if (matches_pattern(ROUTINES[i].pattern, name)) {
            log->routines[log->routine_count++] = (KernelRoutine){
                symbol.address, (uint8_t)ROUTINES[i].role, (uint8_t)ROUTINES[i].sort};
            return;
        }
    }
}

static bool find_addresses(const KernelSymbols *symbols, KernelLayout *layout, Error *error) {
    uint64_t only_needed;
    const struct {
        const char *name;
        uint64_t *address;
    } wanted[] = {{"init_top_pgt", &layout->page_table},
                  {"kmem_cache", &layout->cache_of_caches},
                  {"__per_cpu_offset", &layout->cpu_offsets},
                  {"runqueues", &layout->run_queues},
                  {"__switch_to_asm", &layout->switch_code},
                  {"native_irq_return_iret", &layout->iret},
                  {"_raw_spin_unlock", &only_needed},
                  {"_raw_spin_unlock_irq", &only_needed},
                  {"try_to_wake_up", &only_needed}};
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        *wanted[i].address = kernel_address_of(symbols, wanted[i].name);
        if (!*wanted[i].address)
            return FAIL(error, ERROR_INPUT,
                        "it has no symbol %s; build it with CONFIG_SMP, CONFIG_KALLSYMS_ALL and "
                        "CONFIG_PREEMPT_DYNAMIC",
                        wanted[i].name);
    }
    return true;
}

static bool find_offsets(const KernelSymbols *symbols, KernelLayout *layout, Error *error) {
    const struct {
        const char *structure, *field;
        uint32_t *offset;
    } wanted[] = {{"slab", "slab_cache", &layout->page_cache},
                  {"kmem_cache", "name", &layout->cache_name},
                  {"kmem_cache", "size", &layout->cache_size},
                  {"kmem_cache", "offset", &layout->cache_link},
                  {"rq", "clock", &layout->queue_clock},
                  {"task_struct", "thread", &layout->task_stack_pointer},
                  {"thread_struct", "sp", &layout->task_stack_pointer},
                  {"task_struct", "__state", &layout->task_state},
                  {"task_struct", "comm", &layout->task_name},
                  {"task_struct", "pi_lock", &layout->task_wake_lock}};
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        uint32_t offset;
        if (!kernel_field_offset(symbols, wanted[i].structure, wanted[i].field, &offset))
            return FAIL(
                error, ERROR_INPUT,
                "its struct %s has no field %s; smpsim needs Linux 5.17 or later, with SLUB",
                wanted[i].structure, wanted[i].field);
        *wanted[i].offset += offset;
    }
    layout->tails_have_masks =
        kernel_field_offset(symbols, "page", "compound_info", &(uint32_t){0});
    return true;
}

bool kernel_describe(const KernelSymbols *symbols, KernelLog *log, Error *error) {
    for (size_t i = 0; i < symbols->list.count; i++)
        consider(symbols->list.items[i], log);
    return find_addresses(symbols, &log->layout, error) &&
           find_offsets(symbols, &log->layout, error);
}
