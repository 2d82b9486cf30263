/* Calls of the routines that smpsim watches, and the pseudo-multiprocessor mode. Only the outermost
 * call of a thread is reported. */
#include "capture/sources/valgrind/tool/branches/tracer.h"

#include <pub_tool_aspacemgr.h>
#include <pub_tool_debuginfo.h>
#include <pub_tool_stacktrace.h>
#include <pub_tool_threadstate.h>

#include "capture/smpsim.h"
#include "capture/sources/stamps.h"

enum { REMEMBERED_OBJECTS = 1 << 16, REMEMBERED_MODULES = 1021 };

/* A symbol may go on with its version or, in C++, its parameters. glibc's may have underscores in
 * front. */
static Bool is_named(const HChar *symbol, const HChar *name, Bool is_glibcs) {
    while (is_glibcs && *symbol == '_')
        symbol++;
    SizeT length = VG_(strlen)(name);
    return VG_(strncmp)(symbol, name, length) == 0 &&
           (!symbol[length] || symbol[length] == '@' || symbol[length] == '(');
}

Long routine_at(Addr address) {
    const HChar *symbol;
    if (!VG_(get_fnname_if_entry)(VG_(current_DiEpoch)(), address, &symbol))
        return NO_ROUTINE;
    for (UInt i = 0; i < options.routine_count; i++)
        if (is_named(symbol, options.routines[i].name, options.routines[i].type != OBJECT_OWN_LOCK))
            return i;
    Bool counts_cpus =
        is_named(symbol, "get_nprocs", True) || is_named(symbol, "get_nprocs_conf", True);
    return counts_cpus && options.told_cpus ? CPU_COUNTING_ROUTINE : NO_ROUTINE;
}

void announce_module_of(Addr address) {
    static Addr announced[REMEMBERED_MODULES];
    const DebugInfo *info = VG_(find_DebugInfo)(VG_(current_DiEpoch)(), address);
    if (!info)
        return;
    Addr start = VG_(DebugInfo_get_text_avma)(info);
    Addr end = start + VG_(DebugInfo_get_text_size)(info);
    Addr data_end = VG_(DebugInfo_get_bss_avma)(info) + VG_(DebugInfo_get_bss_size)(info);
    if (announced[start % REMEMBERED_MODULES] == start + end)
        return;
    announced[start % REMEMBERED_MODULES] = start + end;
    WireModule module = {.bias = (ULong)VG_(DebugInfo_get_text_bias)(info)};
    VG_(strncpy)(module.path, VG_(DebugInfo_get_filename)(info), sizeof module.path - 1);
    VG_(strncpy)(module.soname, VG_(DebugInfo_get_soname)(info), sizeof module.soname - 1);
    attach(&module, offsetof(WireModule, path) + VG_(strlen)(module.path));
    send(WIRE_MODULE, start, data_end > end ? data_end : end, 0);
}

/* Unwinding is slow, so it is only done when a routine may not have had that object before. */
static Bool may_be_new(Addr object, UInt routine) {
    static Addr seen[REMEMBERED_OBJECTS];
    Addr *slot = &seen[(object / sizeof(Addr) + 257 * (Addr)routine) % REMEMBERED_OBJECTS];
    Bool is_new = *slot != object;
    *slot = object;
    return is_new;
}

static void add_frames(ThreadId thread, WireCall *call) {
    Addr addresses[1 + WIRE_FRAMES];
    UInt count = VG_(get_StackTrace)(thread, addresses, 1 + WIRE_FRAMES, NULL, NULL, 0);
    for (UInt i = 1; i < count; i++)
        call->frames[i - 1] = addresses[i] + 1; /* valgrind points into the call */
}

static Bool add_lock_name(WireCall *call) {
    const Addr *lock_and_name = (const Addr *)call->arguments[1];
    if ((Int)call->arguments[0] != SMPSIM_MARK_NAME ||
        !VG_(am_is_valid_for_client)((Addr)lock_and_name, 2 * sizeof(Addr), VKI_PROT_READ) ||
        !VG_(am_is_valid_for_client)(lock_and_name[1], 1, VKI_PROT_READ))
        return False;
    call->arguments[2] = lock_and_name[0];
    VG_(strncpy)(call->name, (const HChar *)lock_and_name[1], sizeof call->name - 1);
    return True;
}

/* See capture/sources/stamps.h. Here a stamp only has to show that it is the lock's own. */
static void stamp_lock(const WatchedRoutine *routine, WireCall *call) {
    Bool is_rwlock = routine->type == OBJECT_RWLOCK;
    Addr lock = call->arguments[routine->effect == DOES_WAIT ? 1 : 0];
    if ((!is_rwlock && routine->type != OBJECT_MUTEX) ||
        !VG_(am_is_valid_for_client)(lock, is_rwlock ? RWLOCK_BYTES : MUTEX_BYTES, VKI_PROT_WRITE))
        return;
    call->attributes =
        *(const Int *)(lock + (is_rwlock ? RWLOCK_PREFERENCE_OFFSET : MUTEX_KIND_OFFSET));
    UInt *stamp = (UInt *)(lock + (Addr)(is_rwlock ? RWLOCK_STAMP_OFFSET
                                                   : mutex_stamp_offset(call->attributes)));
    call->is_unstamped = *stamp != (UInt)(lock | 1);
    *stamp = (UInt)(lock | 1);
}

static void send_call(ThreadId thread, Addr entry, UInt number) {
    static const PtrdiffT registers[WIRE_ARGUMENTS] = {REGISTER(RDI), REGISTER(RSI), REGISTER(RDX),
                                                       REGISTER(RCX), REGISTER(R8),  REGISTER(R9)};
    const WatchedRoutine *routine = &options.routines[number];
    WireCall call = {.stack = traced.routine_stack};
    for (UInt i = 0; i < WIRE_ARGUMENTS; i++)
        call.arguments[i] = register_of(thread, registers[i]);
    SizeT length = offsetof(WireCall, frames);
    if (effect_is_on_lock(routine->effect))
        stamp_lock(routine, &call);
    if (may_be_new(call.arguments[0], number) || routine->effect == DOES_MAKE ||
        call.is_unstamped) {
        add_frames(thread, &call);
        length = offsetof(WireCall, name);
    }
    attach(&call, routine->effect == DOES_MARK && add_lock_name(&call) ? sizeof call : length);
    send(WIRE_CALL, entry, traced.return_address, number);
}

static void leave_routine(ThreadId thread, Bool has_returned) {
    if (!traced.counts_cpus)
        send(WIRE_RETURN, register_of(thread, REGISTER(RAX)), 0, !has_returned);
    else if (has_returned)
        set_result(thread, options.told_cpus);
    traced.routine_stack = traced.is_in_lock_routine = 0;
}

/* As by longjmp, an exception or cancellation. */
static Bool has_jumped_out(ThreadId thread) {
    return VG_(get_SP)(thread) > traced.routine_stack ||
           *(const Addr *)traced.routine_stack != traced.return_address;
}

void on_routine_entry(Addr entry, Long routine) {
    ThreadId thread = VG_(get_running_tid)();
    if (traced.routine_stack) {
        if (!has_jumped_out(thread))
            return;
        leave_routine(thread, False);
        send_branch(entry, entry);
    }
    traced.routine_stack = VG_(get_SP)(thread);
    traced.return_address = *(const Addr *)traced.routine_stack;
    traced.counts_cpus = routine == CPU_COUNTING_ROUTINE;
    if (traced.counts_cpus)
        return;
    traced.is_in_lock_routine = effect_is_on_lock(options.routines[routine].effect);
    send_call(thread, entry, (UInt)routine);
}

void on_traced_return(Addr from, Addr to) {
    ThreadId thread = traced.routine_stack ? VG_(get_running_tid)() : VG_INVALID_THREADID;
    if (thread != VG_INVALID_THREADID && VG_(get_SP)(thread) > traced.routine_stack)
        leave_routine(thread, to == traced.return_address);
    send_branch(from, to);
}

static void tell_affinity(ThreadId thread, UWord size, UChar *bits) {
    if (size * 8 < options.told_cpus) {
        set_result(thread, (ULong)-VKI_EINVAL);
        return;
    }
    VG_(memset)(bits, 0, size);
    for (UInt cpu = 0; cpu < options.told_cpus; cpu++)
        bits[cpu / 8] |= (UChar)(1 << cpu % 8);
    set_result(thread, size);
}

void pretend_after_syscall(ThreadId thread, UInt number, const UWord *arguments, SysRes result) {
    if (options.told_cpus && number == __NR_sched_getaffinity && !sr_isError(result))
        tell_affinity(thread, arguments[1], (UChar *)arguments[2]);
    if (options.told_cpus && number == __NR_sched_setaffinity)
        set_result(thread, 0);
}
