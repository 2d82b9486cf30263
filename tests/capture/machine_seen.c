/* The machine that a program is told of, and the real one that it runs on. */
#include "capture/launch/cpu_text.h"
#include "capture/launch/host.h"
#include "tests/support/support.h"

#define MODERN "\"${SUBJECT%/*}/modern\""

static const struct {
    const char *options;
    uint32_t told, swept;
} SWEEPS[] = {{"", 32, 32},           {"--cpus 1,6", 6, 6},
              {"--set cpus=5", 5, 5}, {"--as-cpus 70", 70, 70},
              {"--as-cpus 8", 8, 32}, {"--as-cpus 64 --cpus 4", 64, 4}};

START_TEST(a_program_is_told_of_the_most_cpus_that_are_simulated) {
    Shell result = expect(0, format("smpsim predict %s -o r.json -- sh -c 'echo started >&2; "
                                    "getconf _NPROCESSORS_ONLN'",
                                    SWEEPS[_i].options));
    ck_assert_str_eq(result.out, format("%u\n", SWEEPS[_i].told));
    const char *notice = strstr(result.err, format("that it has %u CPUs", SWEEPS[_i].told));
    ck_assert(notice && notice < strstr(result.err, "started"));
    const Results *results = results_of("convert r.json");
    ck_assert_uint_eq(results->runs[results->run_count - 1].cpus, SWEEPS[_i].swept);
}
END_TEST

START_TEST(results_for_a_script_have_standard_error_to_themselves) {
    expect(0, "smpsim predict --cpus 2 --format json -- true 2>r.json && smpsim convert r.json");
}
END_TEST

/* Its 84 blocks are compressed independently. */
START_TEST(pigz_fills_the_machine) {
    if (!has_program("pigz"))
        return;
    expect(0, "seq 1500000 >in && smpsim predict --cpus 1,32 -o r.json -- pigz -c in >out && "
              "gzip -d <out | cmp - in");
    ck_assert_double_gt(results_of("convert r.json")->runs[1].speedup, 12);
}
END_TEST

static const struct {
    const char *script, *out;
} VIEWS[] = {
    {MODERN " counts_cpus", "40 40 40 40\n"},
    {MODERN " watches_its_status", ""},
    {"cd /sys/devices/system/cpu && cat online possible ../cpu/present", "0-39\n0-39\n0-39\n"},
    {"cd /; cat /sys/devices/system/cpu/cpu33/topology/thread_siblings*", "02,00000000\n33\n"},
    {"cat /sys/devices/system/cpu/cpu*/topology/core_id | sort -u | wc -l", "40\n"},
    {"test -d /sys/devices/system/cpu/cpu39 -a ! -e /sys/devices/system/cpu/cpu40", ""},
    {"taskset -c 2-4,35 grep Cpus_allowed /proc/self/status",
     "Cpus_allowed:\t08,0000001c\nCpus_allowed_list:\t2-4,35\n"},
    {"cp /proc/cpuinfo /proc/stat /proc/self/status . && grep -c ^processor cpuinfo", "40\n"},
    {"ulimit -f 0; grep -q ^Name /proc/self/status", ""},
    {MODERN " watches_a_child_go", ""},
    {"ls -l /sys/devices/system/cpu/ /sys/devices/system/cpu/cpu39/ 2>&1 >/dev/null", ""},
    {"cd /sys/devices/system/cpu/cpu39 && cd .. && ls -d cpu[0-9]* | wc -l", "40\n"},
    {"test -d /sys/devices/system/cpu/../../system", ""},
    {"echo mine >cpu.max; echo too >online; cat cpu.max online", "mine\ntoo\n"},
    {"find /sys/fs/cgroup/ -name cpu.max -o -name cpu.cfs_quota_us | xargs cat | "
     "grep -c -v -e ^max -e ^-1 || true",
     "0\n"},
};

START_TEST(the_files_agree_and_then_go) {
    write_file("script", VIEWS[_i].script);
    Shell result =
        expect(0, "mkdir tmp; TMPDIR=tmp \"$SMPSIM\" record -o t --as-cpus 40 -- sh script "
                  "&& rmdir tmp");
    ck_assert_str_eq(result.out, VIEWS[_i].out);
}
END_TEST

START_TEST(a_file_that_cannot_be_pretended_is_a_doubt) {
    expect(0, "TMPDIR=absent \"$SMPSIM\" record --as-cpus 9 -o t -- cat /proc/cpuinfo");
    ASSERT_CONTAINS(results_doubt(results_of("t --cpus 1")), "read /proc/cpuinfo");
}
END_TEST

START_TEST(rseq_is_a_doubt) {
    if (_i)
        expect(0, "echo 'extern long __rseq_offset; long *user = &__rseq_offset;' >user.c && "
                  "cc -shared -fPIC user.c -o user.so");
    expect(0, format("smpsim record --as-cpus 9 -o t -- %s",
                     _i ? "sh -c 'LD_PRELOAD=./user.so:$LD_PRELOAD exec true'"
                        : MODERN " asks_for_rseq"));
    ASSERT_CONTAINS(results_doubt(results_of("t --cpus 1")), "rseq");
}
END_TEST

START_TEST(a_program_that_outlives_its_window_gets_its_cpus_back) {
    Shell result = expect(0, format("smpsim record --one-cpu --duration 1s -o t -- sh -c "
                                    "'\"$0\" awaits_cpus %u && \"$0\" awaits_cpus 1' %s",
                                    host_allowed_cpu_count(), MODERN));
    ck_assert_str_eq(result.out, format("1\n%u\n", host_allowed_cpu_count()));
}
END_TEST

/* Each line is a path under the folder "root", and then the file's one line. */
static void make_root(const char *files) {
    write_file("files", files);
    expect(0, "while read -r path text; do mkdir -p \"root/${path%/*}\"; "
              "echo \"$text\" >>\"root/$path\"; done <files");
}

static const struct {
    const char *files;
    double cpus, memory_bytes;
} CONTAINERS[] = {
    {"proc/self/cgroup 0::/\nsys/fs/cgroup/cpu.max 150000 100000\nsys/fs/cgroup/memory.max 4096\n",
     1.5, 4096},
    {"proc/self/cgroup 0::/a/b\nsys/fs/cgroup/a/b/cpu.max max 100000\n"
     "sys/fs/cgroup/a/cpu.max 200000 50000\nsys/fs/cgroup/a/b/memory.max max\n",
     4, INFINITY},
    {"proc/self/cgroup 3:cpu,cpuacct:/docker/1\nproc/self/cgroup 2:memory:/docker/1\n"
     "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us 300000\n"
     "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us 100000\n"
     "sys/fs/cgroup/memory/docker/1/memory.limit_in_bytes 8192\n",
     3, 8192},
    {"proc/self/cgroup 1:cpu:/\nsys/fs/cgroup/cpu/cpu.cfs_quota_us -1\n"
     "sys/fs/cgroup/cpu/cpu.cfs_period_us 100000\n",
     INFINITY, INFINITY},
    {"proc/self/cgroup nonsense\n", INFINITY, INFINITY},
};

START_TEST(a_container_s_limits_are_found) {
    make_root(CONTAINERS[_i].files);
    ContainerLimits limits = container_limits("root");
    ck_assert(limits.cpus == CONTAINERS[_i].cpus);
    ck_assert(limits.memory_bytes == CONTAINERS[_i].memory_bytes);
}
END_TEST

#define CPU "sys/devices/system/cpu/cpu"

static const struct {
    const char *files;
    uint32_t told_cpus;
    size_t chosen; /* of four */
} PROCESSORS[] = {
    {"sys/devices/cpu_core/cpus 0-1\n", 0, 1},
    {CPU "0/cpu_capacity 400\n" CPU "1/cpu_capacity 1024\n" CPU "2/cpu_capacity 1024\n" CPU
         "3/cpu_capacity 400\n",
     0, 2},
    {CPU "0/cpufreq/cpuinfo_max_freq 5100000\n" CPU "1/cpufreq/cpuinfo_max_freq 5000000\n" CPU
         "2/cpufreq/cpuinfo_max_freq 3300000\n" CPU "3/cpufreq/cpuinfo_max_freq 3300000\n",
     0, 1},
    {"sys/none 0\n", 0, 3},
    {"sys/none 0\n", 2, 1},
};

START_TEST(a_recording_gets_a_fast_core) {
    make_root(PROCESSORS[_i].files);
    cpu_set_t four = {0};
    for (size_t cpu = 0; cpu < 4; cpu++)
        CPU_SET(cpu, &four);
    cpu_set_t fast = fast_cpus_among(&four, "root");
    ck_assert_uint_eq(choose_recording_cpu(&fast, PROCESSORS[_i].told_cpus), PROCESSORS[_i].chosen);
}
END_TEST

START_TEST(the_longest_list_of_cpus_fits) {
    Affinity cpus = {0};
    for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
        if (cpu % 3 != 2)
            affinity_add(&cpus, cpu);
    char text[CPU_TEXT_BYTES + 1] = "";
    ck_assert(spell_cpu_list(text, &cpus) < text + CPU_TEXT_BYTES);
    ASSERT_CONTAINS(text, "0-1,3-4,6-7,9-10,");
    ASSERT_CONTAINS(text, ",4092-4093,4095\n");
}
END_TEST

void add_machine_seen_tests(TCase *tests) {
    ADD_LOOP(a_program_is_told_of_the_most_cpus_that_are_simulated, COUNT_OF(SWEEPS));
    ADD_TEST(results_for_a_script_have_standard_error_to_themselves);
    ADD_TEST(pigz_fills_the_machine);
    ADD_LOOP(the_files_agree_and_then_go, COUNT_OF(VIEWS));
    ADD_TEST(a_file_that_cannot_be_pretended_is_a_doubt);
    ADD_LOOP(rseq_is_a_doubt, 2);
    ADD_TEST(a_program_that_outlives_its_window_gets_its_cpus_back);
    ADD_LOOP(a_container_s_limits_are_found, COUNT_OF(CONTAINERS));
    ADD_LOOP(a_recording_gets_a_fast_core, COUNT_OF(PROCESSORS));
    ADD_TEST(the_longest_list_of_cpus_fits);
}
