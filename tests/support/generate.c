#include "tests/support/generate.h"

#include "locks/kinds.h"

#define PICK(random, ...)                                                                          \
    ((const char *[]){__VA_ARGS__}[random_below(random, COUNT_OF(((const char *[]){__VA_ARGS__})))])

static bool one_in(Random *random, uint32_t odds) {
    return random_below(random, odds) == 0;
}

static const char *generate_machine(Random *random) {
    static const char *const costs[] = {"lock_cost",   "line_transfer",  "wake_cost",
                                        "ipi_latency", "context_switch", "syscall_cost",
                                        "line_read",   "line_stay",      "socket_transfer"};
    const char *keys =
        PICK(random, "", "sockets = 2, cores = 2, smt = 2,", "sockets = 3, fill = 'sockets',");
    for (size_t i = 0; i < COUNT_OF(costs); i++)
        if (one_in(random, 2))
            keys = format("%s %s = %u,", keys, costs[i], random_below(random, 80));
    return keys;
}

static const char *generate_scheduler(Random *random) {
    const char *keys = format("queues = '%s',", PICK(random, "global", "per_cpu"));
    keys = format("%s notify = '%s',", keys, PICK(random, "one", "idle", "all"));
    keys = format("%s quantum = %s,", keys, PICK(random, "300", "2000", "'3ms'"));
    static const char *const paths[] = {"interrupt", "wake", "dispatch"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        keys = format("%s %s = { %s },", keys, paths[i],
                      PICK(random, "", "work(15)", "hold('runq', exp(20))",
                           "hold('intr', { work(5), maybe(0.5, hold('runq', 10)) })"));
    return keys;
}

static const char *generate_lock(Random *random, int number) {
    const char *kind = LOCK_KINDS[random_below(random, (uint32_t)LOCK_KIND_COUNT)]->name;
    const char *option =
        PICK(random, "", "", "", "shards = 3", "spin = 60", "private = true", "lines = 2",
             "backoff = 90", "prefer = 'writers'", "prefer = 'neither'");
    bool is_innermost = number == GENERATED_LOCKS - 1;
    return format("l%d = { kind = '%s', preempt = %s, %s },", number, kind,
                  is_innermost && one_in(random, 2) ? "false" : "true", option);
}

const char *generate_system(Random *random) {
    const char *keys = format("cpus = %u,", 1 + random_below(random, 9));
    keys = format("%s machine = { %s },", keys, generate_machine(random));
    keys = format("%s scheduler = { %s }, locks = {", keys, generate_scheduler(random));
    for (int number = 0; number < GENERATED_LOCKS; number++)
        keys = format("%s %s", keys, generate_lock(random, number));
    return format("%s },", keys);
}

static const char *generate_ops(Random *random, int first_lock) {
    const char *ops = PICK(random, "work(100)", "work(exp(100))", "work(uniform(0, 50))");
    for (int lock = first_lock; lock < GENERATED_LOCKS; lock++) {
        if (first_lock > 0 && one_in(random, 2))
            continue;
        const char *hold = one_in(random, 3) ? "hold_shared" : "hold";
        const char *op = format("%s('l%d', { %s })", hold, lock, generate_ops(random, lock + 1));
        ops = format(PICK(random, "%s, %s", "%s, maybe(0.5, %s)", "%s, times(2, %s)"), ops, op);
    }
    if (first_lock < GENERATED_LOCKS && one_in(random, first_lock == 0 ? 2 : 6))
        ops = format("%s, %s", ops, PICK(random, "iowait(exp(300))", "sleep(200)"));
    return ops;
}

const char *generate_workload(Random *random) {
    const char *groups = "";
    for (uint32_t left = 1 + random_below(random, 2); left > 0; left--) {
        const char *size =
            PICK(random, "threads = 3", "threads_per_cpu = 1", "threads_per_cpu = 3");
        const char *pin = PICK(random, "false", "false", "true", "{ 0, 1 }");
        groups = format("%s { %s, pin = %s, transaction = { %s } },", groups, size, pin,
                        generate_ops(random, 0));
    }
    return format("run = { transactions = 150, replications = 3, interval = '1ms' }, "
                  "workload = { %s }",
                  groups);
}

static void put_work(Random *random, FILE *out, TraceFacts *facts) {
    uint32_t work = one_in(random, 4) ? 0 : random_below(random, 200);
    fprintf(out, "work %u\n", work);
    facts->work += work;
}

/* Takes some locks in order, and releases them in any. */
static void put_section(Random *random, FILE *out, TraceFacts *facts, bool takes_all) {
    int held[GENERATED_LOCKS];
    uint32_t count = 0;
    for (int lock = 0; lock < GENERATED_LOCKS; lock++) {
        if (one_in(random, 8))
            fprintf(out, "%s 150\n", PICK(random, "iowait", "sleep"));
        if (!takes_all && one_in(random, 2))
            continue;
        fprintf(out, "%s l%d\n", one_in(random, 3) ? "acquire_shared" : "acquire", lock);
        held[count++] = lock;
        facts->acquisitions[lock]++;
        put_work(random, out, facts);
    }
    for (; count > 0; count--) {
        uint32_t chosen = random_below(random, count);
        fprintf(out, "release l%d\n", held[chosen]);
        held[chosen] = held[count - 1];
        put_work(random, out, facts);
    }
}

TraceFacts generate_trace(Random *random) {
    TraceFacts facts = {0};
    FILE *out = fopen("t.trace", "w");
    ck_assert_ptr_nonnull(out);
    fputs("smpsim-trace 1\n", out);
    uint32_t threads = 1 + random_below(random, 12);
    for (uint32_t thread = 0; thread < threads; thread++) {
        fprintf(out, one_in(random, 3) ? "cpu %u\n" : "thread t%u\n", thread);
        for (int round = 0; round < 12; round++) {
            if (thread > 0 && round % 4 == 1)
                fprintf(out, "wait e%u\n", thread - 1);
            put_section(random, out, &facts, round == 0);
            if (round % 4 == 2)
                fprintf(out, "post e%u\n", thread);
            if (round % 4 == 3)
                fprintf(out, "barrier b %u\n", threads);
        }
    }
    ck_assert_int_eq(fclose(out), 0);
    return facts;
}
