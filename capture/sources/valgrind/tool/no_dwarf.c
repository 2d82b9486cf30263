/* Valgrind 3.19 gives up on a program that has clang's DWARF 5. The tracers need only symbols and
 * unwind tables from it, so the linker sends its reader of line numbers here. */

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void __wrap_vgModuleLocal_read_debuginfo_dwarf3(void) {}
