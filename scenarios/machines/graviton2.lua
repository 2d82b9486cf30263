-- The 16-core AWS Graviton2 of travisdowns/concurrency-hierarchy-bench.
return {
  description = "16 Arm cores; fitted to an AWS Graviton2",

  cores = 16,
  extend = "cores", -- the whole chip has 64

  -- The median over all pairs of cores in nviennot/core-to-core-latency.
  line_transfer = "47ns",

  -- The benchmark's spin locks on one thread.
  lock_cost = "13ns",

  -- Fitted on 16 threads: one each to its ticket, test-and-test-and-set and futex locks.
  line_read = "24ns",
  line_stay = "31ns",
  syscall_cost = "100ns",

  -- Its sleeping queue lock gives the sum of these two. The split is assumed.
  wake_cost = "2500ns",
  context_switch = "2450ns",

  -- Assumed: in that benchmark no hand-over waits for an IPI.
  ipi_latency = "1000ns",
}
