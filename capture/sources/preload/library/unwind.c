#include "capture/sources/preload/library/unwind.h"

#include <dlfcn.h>
#include <signal.h>
#include <unwind.h>

#include "capture/sources/preload/library/places.h"

#ifdef __x86_64__
__asm__(".text\n"
        ".hidden call_on_stack\n"
        ".globl call_on_stack\n"
        ".type call_on_stack, @function\n"
        "call_on_stack:\n"
        ".cfi_startproc\n"
        "push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "mov %rdx, %rsp\n"
        "call *%rsi\n"
        "leave\n"
        ".cfi_def_cfa %rsp, 8\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size call_on_stack, .-call_on_stack\n");
#else
void call_on_stack(void *argument, void (*function)(void *), void *top) {
    (void)top;
    function(argument);
}
#endif

void run_on_side_stack(void (*function)(void *), void *argument) {
    uint64_t all = UINT64_MAX;
    uint64_t usual;
    RAW_CALL(rt_sigprocmask, SIG_SETMASK, &all, &usual, sizeof all);
    call_on_stack(argument, function, this_thread.lane->side_stack + SIDE_STACK_BYTES);
    RAW_CALL(rt_sigprocmask, SIG_SETMASK, &usual, NULL, sizeof all);
}

/* The compiler's own jump is small, and no sanitizer stands in for it. Clang has it only for x86.
 */
#if defined __clang__ && !defined __x86_64__
#include <setjmp.h>
typedef jmp_buf Escape;
#define SET_ESCAPE _setjmp
#define TAKE_ESCAPE _longjmp
#else
typedef void *Escape[5];
#define SET_ESCAPE __builtin_setjmp
#define TAKE_ESCAPE __builtin_longjmp
#endif

typedef struct {
    uintptr_t caller;
    KnownStack *stack;
    bool can_be_known; /* each return address was found in its slot */
    Escape escape;
} StackWalk;

static PER_THREAD StackWalk *current_walk;

/* The linker sends the unwinder's searches here. At an address in no module, as at the bottom of a
 * coroutine's stack, the unwinder would go on to read the code there, and could crash. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
const void *__real__Unwind_Find_FDE(void *address, void *bases);

const void *__wrap__Unwind_Find_FDE(void *address, void *bases) {
    const void *entry = __real__Unwind_Find_FDE(address, bases);
    if (!entry && current_walk)
        TAKE_ESCAPE(current_walk->escape, 1);
    return entry;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static bool is_in_this_library(uintptr_t address) {
    struct dl_find_object own;
    _dl_find_object(&process, &own);
    return address >= (uintptr_t)own.dlfo_map_start && address < (uintptr_t)own.dlfo_map_end;
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *argument) {
    StackWalk *walk = argument;
    KnownStack *stack = walk->stack;
    uintptr_t address = _Unwind_GetIP(frame);
    if (stack->count == 0 && address != walk->caller)
        return _URC_NO_REASON;
    if (stack->count > 0 && (address == 0 || is_in_this_library(address)))
        return _URC_END_OF_STACK;
    const uintptr_t *slot =
        (const uintptr_t *)_Unwind_GetCFA(frame) - 1; /* NOLINT(performance-no-int-to-ptr) */
    walk->can_be_known &= *slot == address;
    stack->slots[stack->count] = slot;
    stack->addresses[stack->count++] = address;
    return stack->count < ORIGIN_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

__attribute__((noinline)) static void collect_frames(StackWalk *walk) {
    current_walk = walk;
    if (SET_ESCAPE(walk->escape) == 0)
        _Unwind_Backtrace(add_frame, walk);
    current_walk = NULL;
}

static void walk_stack(void *argument) {
    StackWalk *walk = argument;
    KnownStack *stack = walk->stack;
    collect_frames(walk);
    walk->can_be_known &= stack->count > 0;
    stack->addresses[0] = walk->caller; /* even if it has no unwind information */
    for (size_t i = 0; i < ORIGIN_FRAMES; i++)
        stack->frames[i] =
            i == 0 || i < stack->count ? location_of(stack->addresses[i]) : (Location){0};
}

static _Unwind_Reason_Code stop(struct _Unwind_Context *frame, void *unused) {
    (void)frame, (void)unused;
    return _URC_END_OF_STACK;
}

void unwind_init(void) {
    _Unwind_Backtrace(stop, NULL);
}

/* Each slot is only read once the frame below it has proved to be the same. */
static bool is_still(const KnownStack *stack, const void *caller, const void *depth) {
    if (stack->depth != depth || stack->era != process.era ||
        stack->addresses[0] != (uintptr_t)caller)
        return false;
    for (size_t i = 0; i < stack->count; i++)
        if (*stack->slots[i] != stack->addresses[i])
            return false;
    return true;
}

/* Programs make locks in loops, so the last few stacks are remembered. */
void unwind_from(const void *caller, Location *frames) {
    const void *depth = __builtin_frame_address(0);
    KnownStack *stack = &this_thread.lane->known_stacks[scramble((uintptr_t)caller) % KNOWN_STACKS];
    if (!is_still(stack, caller, depth)) {
        StackWalk walk = {(uintptr_t)caller, stack, .can_be_known = true};
        stack->count = 0;
        stack->era = process.era;
        run_on_side_stack(walk_stack, &walk);
        stack->depth = walk.can_be_known ? depth : NULL;
    }
    for (size_t i = 0; i < ORIGIN_FRAMES; i++)
        frames[i] = stack->frames[i];
}
