-- Linux 6.12 under bench/transactions.c, as --kernel traced it. docs/study.md has the results.
-- The trace takes an instruction to last 0.18 ns, which may be off by a factor of two.
return {
  cpus = "1,4,16,32",
  -- A transaction sleeps for most of its time, so it takes several to keep a CPU busy.
  workload = { trace = "../traces/samples/linux.trace", threads_per_cpu = 8 },
  variants = {
    -- Linux interrupts one idle CPU for a woken task. The study's system may have told them all.
    broadcast = { scheduler = { notify = "idle" } },
  },
}
