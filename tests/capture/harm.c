/* A watched program ends as it does alone, and a mistake is refused before it runs. */
#include "tests/support/support.h"

static const char *const FRAGILE[] = {"loads",
                                      "forks",
                                      "forks_among_threads",
                                      "keeps_errors",
                                      "frees_at_once",
                                      "has_little_stack",
                                      "locks_memory",
                                      "is_interrupted",
                                      "awaits_signals",
                                      "is_cancelled",
                                      "owns_its_descriptors",
                                      "forbids_opening",
                                      "has_the_first_key",
                                      "is_never_cut_short",
                                      "has_its_own_profiler",
                                      "changes_its_user",
                                      "waits_in_a_ring"};

START_TEST(a_fragile_program_survives) {
    const char *command =
        format("\"${SUBJECT%%/*}/fragile\" %s \"${SUBJECT%%/*}/fragile.so\"", FRAGILE[_i]);
    expect(0, command);
    expect(0, format("smpsim record -o t -- %s && smpsim t --cpus 2", command));
    expect(0, format("smpsim monitor -o m.json -- %s", command));
}
END_TEST

START_TEST(a_wait_in_io_uring_lets_other_threads_run_under_valgrind) {
    if (has_part("smpsim-tracer-amd64-linux"))
        expect(0, format("timeout -s KILL 60 \"$SMPSIM\" record %s -o t -- "
                         "\"${SUBJECT%%/*}/fragile\" waits_in_a_ring",
                         _i ? "--deep" : "--instructions"));
}
END_TEST

static const struct {
    const char *command, *err_part;
} REFUSALS[] = {
    {"smpsim predict --machine absent.lua -- ./program", "absent.lua"},
    {"smpsim predict --set machine.wake_cots=1 -- ./program", "wake_cots"},
    {"smpsim predict -o absent/r.json -- ./program", "absent/r.json"},
    {"smpsim predict --keep absent/t -- ./program", "absent/t"},
    {"smpsim monitor -o absent/r.json -- ./program", "absent/r.json"},
    {"SMPSIM_RECORD_MIB=lots \"$SMPSIM\" record -o t -- ./program", "SMPSIM_RECORD_MIB"},
    {"smpsim record -o program -- ./program", "program"},
    {"ln -s program link; smpsim predict --keep link -- ./program", "link"},
    {"ulimit -f 64; smpsim record -o t -- ./program", "ulimit -f"},
};

START_TEST(a_mistake_is_refused_before_the_program_runs) {
    const char *script = "#!/bin/sh\necho ran\n";
    write_file("program", script);
    Shell result = shell(format("chmod +x program; %s", REFUSALS[_i].command));
    ck_assert_int_ne(result.status, 0);
    ck_assert_str_eq(result.out, "");
    ASSERT_CONTAINS(result.err, REFUSALS[_i].err_part);
    ck_assert_str_eq(read_file("program"), script);
}
END_TEST

START_TEST(what_a_program_inherits_is_passed_on) {
    expect(0, "trap '' PIPE; smpsim record -o t -- sh -c 'kill -PIPE $$'");
    ck_assert_str_eq(expect(0, "smpsim record --as-cpus 32 -o t -- taskset -c 4-7 nproc").out,
                     "4\n");
}
END_TEST

START_TEST(a_program_with_its_own_malloc_runs) {
    ck_assert_str_eq(expect(0, "smpsim record -o t -- \"${SUBJECT%/*}/own_malloc\"").out, "ran\n");
    if (has_program("mold"))
        ck_assert_str_eq(expect(0, "smpsim predict --cpus 2 -- mold --version").out,
                         expect(0, "mold --version").out);
}
END_TEST

static const char *const WAYS_TO_MUSL[] = {"./hello", "sh -c './hello; true'", "./script"};

START_TEST(a_musl_program_runs_and_gets_the_true_reason) {
    if (!has_program("musl-gcc"))
        return;
    write_file("hello.c", "#include <stdio.h>\nint main(void) { puts(\"hello\"); }\n");
    write_file("script", "#!./hello\n");
    Shell result = expect(0, format("musl-gcc hello.c -o hello && chmod +x script && "
                                    "smpsim monitor -o t -- %s",
                                    WAYS_TO_MUSL[_i]));
    ck_assert_str_eq(result.out, "hello\n");
    ASSERT_CONTAINS(result.err, "is built on musl");
}
END_TEST

static const char *const WAYS_TO_OLD_GLIBC[] = {"./old", "sh -c './old; true'", "env ./old"};

/* Its C library is this system's, but for the name of a version that smpsim's library needs. */
START_TEST(a_program_with_an_older_c_library_runs) {
    write_file("old.c", "#include <stdio.h>\nint main(void) { puts(\"hello\"); }\n");
    expect(0, "for file in $(ldd /bin/sh | grep -o '/[^ ]*'); do "
              "sed s/GLIBC_2.35/GLIBC_2.00/g \"$file\" >\"${file##*/}\"; done; chmod +x ld-*; "
              "cc old.c -Wl,-rpath,\"$PWD\",--dynamic-linker,\"$PWD\"/\"$(echo ld-*)\" -o old");
    Shell result = expect(0, format("smpsim monitor -o t -- %s", WAYS_TO_OLD_GLIBC[_i]));
    ck_assert_str_eq(result.out, "hello\n");
    ASSERT_CONTAINS(result.err, "has a C library of its own");
}
END_TEST

START_TEST(a_script_needs_no_first_line) {
    write_file("script", "echo \"$1\"\n");
    ck_assert_str_eq(expect(0, "chmod +x script; smpsim record -o t -- ./script 'a b'").out,
                     "a b\n");
}
END_TEST

void add_harm_tests(TCase *tests) {
    ADD_TEST(a_program_with_its_own_malloc_runs);
    ADD_LOOP(a_musl_program_runs_and_gets_the_true_reason, COUNT_OF(WAYS_TO_MUSL));
    ADD_LOOP(a_program_with_an_older_c_library_runs, COUNT_OF(WAYS_TO_OLD_GLIBC));
    ADD_TEST(a_script_needs_no_first_line);
    ADD_TEST(what_a_program_inherits_is_passed_on);
    ADD_LOOP(a_wait_in_io_uring_lets_other_threads_run_under_valgrind, 2);
    ADD_LOOP(a_fragile_program_survives, COUNT_OF(FRAGILE));
    ADD_LOOP(a_mistake_is_refused_before_the_program_runs, COUNT_OF(REFUSALS));
}
