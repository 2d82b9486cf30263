-- Host x86-2 of Arm's lockhammer data. It is anonymous; see the caveat in docs/accuracy.md.
return {
  description = "24 cores x 2 SMT; fitted to lockhammer's host x86-2",

  -- Inferred from the order in which lockhammer pinned its threads.
  sockets = 1,
  cores = 24,
  smt = 2,
  fill = "siblings",
  extend = "cores",

  -- From its rows without a lock. That is a bare delay loop: real work slows far more.
  smt_slowdown = 1.03,

  -- Fitted to its test-and-set, ticket and queued locks, over all four workloads.
  lock_cost = "28ns",
  line_transfer = "38ns",
  line_read = "16.5ns",
  transfer_occupancy = 0.4,

  -- The least transfer on each of the Xeons in nviennot/core-to-core-latency is 7 to 8 ns.
  sibling_transfer = "8ns",

  -- Assumed: about as long as it takes to fill a store buffer.
  store_slack = "60ns",

  -- Not measured on this host: borrowed from graviton2.
  syscall_cost = "100ns",
  wake_cost = "2500ns",
  ipi_latency = "1000ns",
  context_switch = "2450ns",

  -- Of a Xeon 8174, which has as many cores, with reads and writes mixed (RRZE-HPC/kerncraft).
  memory_bandwidth = "106.6GB/s",
  memory_domains = 1,
  core_bandwidth = "10.9GB/s",
  cache_size = "33MB",
}
