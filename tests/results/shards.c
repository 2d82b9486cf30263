/* Shards of a sweep, and their merging. */
#include "tests/support/support.h"

#define NOISY                                                                                      \
    "workload = { transaction = { work(exp(900)), hold('a', exp(100)), hold('b', lognormal(50, "   \
    "3)) } }"

static void write_scenario(void) {
    write_file("s.lua",
               "return { cpus = '1-4,200', variants = { v = { locks = { a = { kind = 'mcs' } } } },"
               "run = { transactions = 300, interval = '100us' }, machine = 'x86-48', " NOISY " }");
}

static const int SHARDS_MERGE_COUNTS[] = {1, 3, 12};

START_TEST(shards_merge_to_the_same_bytes) {
    write_scenario();
    expect(0, format("seq %d | xargs -P 4 -I {} \"$SMPSIM\" s.lua --shard {}/%d -o "
                     "part{}.json",
                     SHARDS_MERGE_COUNTS[_i], SHARDS_MERGE_COUNTS[_i]));
    expect(0,
           "for format in json csv table html lock_stat; do smpsim s.lua --format $format >whole &&"
           "smpsim merge $(ls -r part*) --format $format | cmp - whole || exit; done");
}
END_TEST

static const struct {
    const char *command, *message;
} WRONG_SET_CASES[] = {
    {"smpsim merge 1.json", "missing shard 2/3, 3/3"},
    {"cp 2.json again.json; smpsim merge ?.json again.json",
     "again.json: shard: 2/3 is repeated: it is in 2.json"},
    {"smpsim s.lua --shard 2/3 --seed 2 -o 2.json; smpsim merge ?.json",
     "2.json: shard: it does not match 1.json"},
    {"sed -i s/900/901/ s.lua; smpsim s.lua --shard 3/3 -o 3.json; smpsim merge ?.json",
     "3.json: shard: it does not match"},
    {"smpsim s.lua --shard 3/4 -o 3.json; smpsim merge ?.json", "another number of shards"},
    {"smpsim s.lua -o all.json; smpsim merge all.json",
     "all.json: shard: these results are not a shard"},
    {"truncate -s 2000 2.json; smpsim merge ?.json", "the results are truncated"},
    {"smpsim s.lua --shard 0/3", "--shard: "},
    {"smpsim s.lua --shard 1/3 -o part.csv", "--shard: "},
};

START_TEST(a_wrong_set_of_shards_is_refused_by_name) {
    write_scenario();
    expect(0, "for i in 1 2 3; do smpsim s.lua --shard $i/3 -o $i.json; done");
    ASSERT_CONTAINS(expect(2, WRONG_SET_CASES[_i].command).err, WRONG_SET_CASES[_i].message);
}
END_TEST

/* Pairs of workloads with the same names, in the same order, but put together differently. */
static const char *const LOOKALIKES[][2] = {
    {"transaction = { hold('a', 9, 'x'), hold('b', 9, 'y'), hold('a', 9, 'z') }",
     "transaction = { hold('a', 9, 'x'), hold('b', 9, 'y'), hold('b', 9, 'z') }"},
    {"{ transaction = { hold('a', 9, 'x'), hold('b', 9, 'x') } }, { transaction = hold('a', 9, "
     "'x') }",
     "{ transaction = { hold('a', 9, 'x'), hold('b', 9, 'x') } }, { transaction = hold('b', 9, "
     "'x') }"},
    {"{ transaction = { work(9), post('a'), post('b') } }, { transaction = wait('a') }",
     "{ transaction = { work(9), post('a'), post('b') } }, { transaction = wait('b') }"}};

START_TEST(shards_of_workloads_that_only_look_alike_are_refused) {
    for (int shard = 1; shard <= 2; shard++) {
        write_file("s.lua",
                   format("return { cpus = '2,4', run = { transactions = 99 }, workload = { %s } }",
                          LOOKALIKES[_i][shard - 1]));
        expect(0, format("smpsim s.lua --shard %d/2 -o %d.json", shard, shard));
    }
    ASSERT_CONTAINS(expect(2, "smpsim merge ?.json").err, "does not match");
}
END_TEST

/* The stand-in for sbatch runs each task at once, with no environment but Slurm's own. */
START_TEST(the_slurm_script_needs_no_environment) {
    write_file("s.lua", "return { cpus = '1-3', workload = { transaction = hold('a', 9) } }");
    write_file("sbatch",
               "#!/bin/sh\n"
               "echo \"$1\" >>submitted; [ $(wc -l <submitted) -le 2 ] || exit 1\n"
               "tasks=1; case $* in *--array=1-2*) tasks='1 2';; esac\n"
               "while [ \"${1#--}\" != \"$1\" ]; do shift; done\n"
               "for task in $tasks; do env -i SLURM_ARRAY_TASK_ID=$task sh \"$@\" || exit; done\n"
               "echo 7\n");
    expect(0, format("chmod +x sbatch; PATH=\"$PWD:${SMPSIM%%/*}:$PATH\" sh '%s' 2 merged.json "
                     "s.lua && smpsim s.lua -o whole.json && cmp merged.json whole.json",
                     source_path("share/sweep.sbatch")));
}
END_TEST

void add_shards_tests(TCase *tests) {
    ADD_LOOP(shards_of_workloads_that_only_look_alike_are_refused, COUNT_OF(LOOKALIKES));
    ADD_TEST(the_slurm_script_needs_no_environment);
    ADD_LOOP(shards_merge_to_the_same_bytes, COUNT_OF(SHARDS_MERGE_COUNTS));
    ADD_LOOP(a_wrong_set_of_shards_is_refused_by_name, COUNT_OF(WRONG_SET_CASES));
}
