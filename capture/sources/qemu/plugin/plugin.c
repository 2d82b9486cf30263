/* smpsim's plug-in for QEMU. It leaves the boot alone, and traces from one mark to the next. */
#include "capture/sources/qemu/plugin/plugin.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/sources/qemu/errand.h"

KernelLog *kernel_log;
const uint8_t *guest_ram;
bool is_tracing;
int qemu_plugin_version;

static QemuId own_id;
static int version, line_to_smpsim;
static bool has_started, instruments;

/* QEMU reads the version before it says which it accepts, so smpsim works that out. */
__attribute__((constructor)) static void choose_version(void) {
    const char *wanted = getenv(PLUGIN_VERSION_VARIABLE);
    qemu_plugin_version = wanted ? (int)strtol(wanted, NULL, 10) : 1;
}

static void ask_to_translate(void);

static void after_reset(void) {
    ask_to_translate();
    is_tracing = instruments = true;
}

/* The guest stands still while smpsim reads its symbols. A reset discards the translations so far.
 */
static void on_start(unsigned cpu, void *context) {
    (void)cpu, (void)context;
    char byte = 0;
    if (has_started)
        return;
    has_started = true;
    if (TEMP_FAILURE_RETRY(write(line_to_smpsim, &byte, 1)) != 1 ||
        TEMP_FAILURE_RETRY(read(line_to_smpsim, &byte, 1)) != 1 || !follow_init())
        _exit(1);
    qemu_plugin_reset(own_id, after_reset, NULL);
}

static void on_stop(unsigned cpu, void *context) {
    (void)cpu, (void)context;
    is_tracing = false;
}

static void look_for_mark(QemuInstruction *instruction) {
    static const uint8_t nopl[] = {0x0f, 0x1f, 0x80};
    static QemuOnCode *const callbacks[] = {on_start, on_stop, on_commit};
    uint8_t bytes[16];
    uint32_t mark;
    read_instruction(instruction, version, bytes);
    memcpy(&mark, bytes + sizeof nopl, sizeof mark);
    if (memcmp(bytes, nopl, sizeof nopl) == 0 && mark >= MARK_START && mark <= MARK_COMMIT)
        qemu_plugin_register_vcpu_insn_exec_cb(instruction, callbacks[mark - MARK_START],
                                               QEMU_NO_REGISTERS, NULL);
}

static void translate(QemuBlock *block) {
    if (instruments)
        instrument_block(block, version);
    if (is_kernel_address(qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(block, 0))))
        return;
    for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++)
        look_for_mark(qemu_plugin_tb_get_insn(block, i));
}

static void translate_after_id(QemuId id, QemuBlock *block) {
    (void)id;
    translate(block);
}

static void ask_to_translate(void) {
    QemuCallback *callback = version >= QEMU_FIRST_WITH_CONTEXTS
                                 ? (QemuCallback *)translate
                                 : (QemuCallback *)translate_after_id;
    qemu_plugin_register_vcpu_tb_trans_cb(own_id, callback, NULL);
}

static int file_in(const char *argument) {
    return (int)strtol(strchr(argument, '=') + 1, NULL, 10);
}

/* Its arguments are three open files: log=N, ram=N and line=N. */
int qemu_plugin_install(QemuId id, const QemuFacts *facts, int count, char **arguments) {
    if (count != 3)
        return -1;
    own_id = id;
    version = facts->version;
    kernel_log = mmap(NULL, sizeof *kernel_log, PROT_READ | PROT_WRITE, MAP_SHARED,
                      file_in(arguments[0]), 0);
    guest_ram = mmap(NULL, GUEST_RAM_BYTES, PROT_READ, MAP_SHARED, file_in(arguments[1]), 0);
    line_to_smpsim = file_in(arguments[2]);
    ask_to_translate();
    return kernel_log == MAP_FAILED || guest_ram == MAP_FAILED ? -1 : 0;
}
