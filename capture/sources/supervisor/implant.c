#include "capture/sources/supervisor/implant.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/launch/kernel_files.h"
#include "capture/sources/supervisor/threads.h"

static void study_symbols(Implant *implant, const char *vdso, const Elf64_Shdr *table,
                          const char *names) {
    const Elf64_Sym *symbols = (const void *)(vdso + table->sh_offset);
    for (const Elf64_Sym *symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbol;
         symbol++) {
        if (strcmp(names + symbol->st_name, "__vdso_gettimeofday") == 0)
            implant->day_routine = symbol->st_value;
        if (strcmp(names + symbol->st_name, "__vdso_getcpu") == 0)
            implant->cpu_symbol = (uint64_t)((const char *)&symbol->st_value - vdso);
        if (strcmp(names + symbol->st_name, "__vdso_clock_gettime") != 0)
            continue;
        implant->clock_routine = symbol->st_value;
        implant->clock_symbol = (uint64_t)((const char *)&symbol->st_value - vdso);
    }
}

static bool study_vdso(Implant *implant) {
    const char *vdso =
        (const char *)getauxval(AT_SYSINFO_EHDR); /* NOLINT(performance-no-int-to-ptr) */
    const Elf64_Ehdr *header = (const void *)vdso;
    for (size_t i = 0; vdso && i < header->e_shnum; i++) {
        const Elf64_Shdr *sections = (const void *)(vdso + header->e_shoff);
        if (sections[i].sh_type == SHT_DYNSYM)
            study_symbols(implant, vdso, &sections[i],
                          vdso + sections[sections[i].sh_link].sh_offset);
    }
    implant->vdso_bytes = vdso ? header->e_shoff : 0;
    const char *instruction = vdso ? find_call_instruction(vdso, implant->vdso_bytes) : NULL;
    implant->call_instruction = (uint64_t)(instruction - vdso);
    return instruction && implant->clock_symbol && implant->cpu_symbol;
}

Implant *implant_new(void) {
    const time_t centuries = (time_t)1 << 33;
    Implant *implant = calloc(1, sizeof *implant);
    if (!implant)
        return NULL;
    implant->file = memfd_create("smpsim-clock", MFD_CLOEXEC);
    implant->pages = ftruncate(implant->file, sizeof *implant->pages) != 0
                         ? MAP_FAILED
                         : mmap(NULL, sizeof *implant->pages, PROT_READ | PROT_WRITE, MAP_SHARED,
                                implant->file, 0);
    if (implant->pages == MAP_FAILED || !study_vdso(implant)) {
        implant_free(implant);
        return NULL;
    }
    memcpy(implant->pages->code, CLOCK_STUB, CLOCK_STUB_BYTES);
    implant->pages->for_ever.tv_sec = centuries;
    return implant;
}

void implant_free(Implant *implant) {
    if (!implant)
        return;
    if (implant->pages != MAP_FAILED)
        munmap(implant->pages, sizeof *implant->pages);
    close(implant->file);
    free(implant);
}

typedef struct {
    Tracee *thread;
    uint64_t instruction;
    bool was_told_to_stop;
    uint64_t entry_ns, exit_ns; /* of CPU time, on the way to the last call's two stops */
} Injection;

/* All signals are blocked but two. A death is left for the supervisor's own loop to hear of. */
static bool run_to_call_stop(Injection *injection) {
    pid_t id = injection->thread->id;
    for (;;) {
        siginfo_t report;
        int status;
        if (ptrace(PTRACE_SYSCALL, id, 0, 0) != 0 ||
            waitid(P_PID, (id_t)id, &report, WEXITED | WSTOPPED | WNOWAIT | __WALL) != 0 ||
            report.si_code != CLD_TRAPPED || waitpid(id, &status, __WALL) != id)
            return false;
        if (status >> 8 == (SIGTRAP | 0x80))
            return true;
        if (status >> 16 == 0 && WSTOPSIG(status) != SIGSTOP)
            return false;
        injection->was_told_to_stop |= status >> 16 == 0;
    }
}

/* Negative if it fails. */
static long inject(Injection *injection, SystemCall call) {
    Registers registers;
    traced_prepare_call(injection->thread->id, injection->instruction, call);
    if (!run_to_call_stop(injection))
        return -1;
    injection->entry_ns = thread_take_cpu_ns(injection->thread);
    if (!run_to_call_stop(injection) || !traced_registers(injection->thread->id, &registers))
        return -1;
    injection->exit_ns = thread_take_cpu_ns(injection->thread);
    return (long)registers.general[AX];
}

static int compare_times(const void *left, const void *right) {
    return ORDER_OF(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void measure_tolls(Supervisor *supervisor, Injection *injection) {
    enum { CALLS = 41 };
    uint64_t entries[CALLS];
    uint64_t exits[CALLS];
    for (size_t i = 0; i < CALLS; i++) {
        inject(injection, (SystemCall){.number = SYS_getpid});
        entries[i] = injection->entry_ns;
        exits[i] = injection->exit_ns;
    }
    qsort(entries, CALLS, sizeof *entries, compare_times);
    qsort(exits, CALLS, sizeof *exits, compare_times);
    supervisor->stop_toll_ns = entries[CALLS / 2];
    supervisor->call_toll_ns = exits[CALLS / 2];
}

/* Returns their address, or 0. The stack below a new program's first frame is free. */
static uint64_t map_pages(const Implant *implant, Injection *injection, uint64_t stack_pointer) {
    char path[64] = "";
    uint64_t path_at = stack_pointer - sizeof path;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), implant->file);
    if (!thread_write(injection->thread, path_at, path, sizeof path))
        return 0;
    long file = inject(injection, (SystemCall){SYS_openat, {(uint64_t)AT_FDCWD, path_at, O_RDWR}});
    if (file < 0)
        return 0;
    long address = inject(injection, (SystemCall){SYS_mmap,
                                                  {0, sizeof(ImplantPages), PROT_READ | PROT_WRITE,
                                                   MAP_SHARED, (uint64_t)file}});
    if (address > 0)
        address = inject(
            injection, (SystemCall){SYS_mmap,
                                    {(uint64_t)address, SMALLEST_PAGE_BYTES, PROT_READ | PROT_EXEC,
                                     MAP_PRIVATE | MAP_FIXED, (uint64_t)file}});
    inject(injection, (SystemCall){SYS_close, {(uint64_t)file}});
    return address > 0 ? (uint64_t)address : 0;
}

static uint64_t find_vdso(const Tracee *thread) {
    Elf64_auxv_t entries[64] = {0};
    read_kernel_file((char *)entries, sizeof entries, "/proc/%d/auxv", thread->id);
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (entries[i].a_type == AT_SYSINFO_EHDR)
            return entries[i].a_un.a_val;
    return 0;
}

/* Every runtime finds the kernel's routines by their symbols, so only those have to change. */
static bool redirect_routines(const Implant *implant, const Tracee *thread) {
    const Process *process = thread->process;
    return ptrace(PTRACE_POKEDATA, thread->id, IN_IMPLANT(process, true_clock),
                  process->vdso + implant->clock_routine) == 0 &&
           ptrace(PTRACE_POKEDATA, thread->id, process->vdso + implant->clock_symbol,
                  process->implant - process->vdso) == 0 &&
           ptrace(PTRACE_POKEDATA, thread->id, process->vdso + implant->cpu_symbol,
                  process->implant + CPU_STUB_AT - process->vdso) == 0;
}

bool implant_insert(Supervisor *supervisor, Tracee *thread) {
    const Implant *implant = supervisor->implant;
    Process *process = thread->process;
    uint64_t own_mask;
    SavedRegisters saved;
    if (!implant || !(process->vdso = find_vdso(thread)) ||
        ptrace(PTRACE_GETSIGMASK, thread->id, sizeof own_mask, &own_mask) != 0)
        return false;
    ptrace(PTRACE_SETSIGMASK, thread->id, sizeof own_mask, &(uint64_t){UINT64_MAX});
    traced_save(thread->id, &saved);
    uint64_t cpu_ns = thread->cpu_ns;
    uint64_t exec_ns = thread_take_cpu_ns(thread);
    Injection injection = {thread, .instruction = process->vdso + implant->call_instruction};
    if (supervisor->stop_toll_ns == 0)
        measure_tolls(supervisor, &injection);
    process->implant = map_pages(implant, &injection, thread->call.stack_pointer);
    thread->cpu_ns = later_of(thread->cpu_ns - exec_ns, cpu_ns);
    traced_restore(thread->id, &saved);
    ptrace(PTRACE_SETSIGMASK, thread->id, sizeof own_mask, &own_mask);
    if (injection.was_told_to_stop)
        kill(process->id, SIGSTOP);
    return process->implant && redirect_routines(implant, thread);
}
