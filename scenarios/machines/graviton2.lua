-- The 16-core AWS Graviton2 of travisdowns/concurrency-hierarchy-bench.
return {
  description = "16 Arm cores; fitted to an AWS Graviton2",

  cores = 16,
  extend = "cores", -- the whole chip has 64

  -- The median over all pairs of cores in nviennot/core-to-core-latency.
  line_transfer = "47ns",

  -- The benchmark's spin locks on one thread.
  lock_cost = "13ns",

  -- Fitted to its ticket lock on 16 threads.
  line_read = "23ns",

  -- Its contended atomic add, which costs the same from 2 threads to 16.
  far_atomic = "9ns",

  -- Assumed.
  syscall_cost = "100ns",
  store_slack = "60ns",

  -- Its sleeping queue lock gives the sum of these two. The split is assumed.
  wake_cost = "2500ns",
  context_switch = "2450ns",

  -- Assumed: in that benchmark no hand-over waits for an IPI.
  ipi_latency = "1000ns",

  -- Of the whole chip, with reads and writes mixed. docs/memory.md has the sources.
  memory_bandwidth = "157.3GB/s",
  memory_domains = 1,
  core_bandwidth = "20.9GB/s",
  cache_size = "32MB",
}
