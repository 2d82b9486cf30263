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

START_TEST(shards_merge_to_the_same_bytes) {
    static const int counts[] = {1, 3, 12};
    write_scenario();
    expect(0, format("seq %d | HOME=$PWD parallel --will-cite \"$SMPSIM\" s.lua --shard {}/%d -o "
                     "part{}.json",
                     counts[_i], counts[_i]));
    expect(0,
           "for format in json csv table html lock_stat; do smpsim s.lua --format $format >whole &&"
           "smpsim merge $(ls -r part*) --format $format | cmp - whole || exit; done");
}
END_TEST

START_TEST(a_wrong_set_of_shards_is_refused_by_name) {
    static const struct {
        const char *command, *message;
    } cases[] = {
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
    write_scenario();
    expect(0, "for i in 1 2 3; do smpsim s.lua --shard $i/3 -o $i.json; done");
    ASSERT_CONTAINS(expect(2, cases[_i].command).err, cases[_i].message);
}
END_TEST

void add_shards_tests(TCase *tests) {
    ADD_LOOP(shards_merge_to_the_same_bytes, 3);
    ADD_LOOP(a_wrong_set_of_shards_is_refused_by_name, 9);
}
