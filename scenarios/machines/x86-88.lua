-- Host x86-3 of Arm's lockhammer data. It is anonymous; see the caveat in docs/accuracy.md.
return {
  description = "2 sockets x 22 cores x 2 SMT; fitted to lockhammer's host x86-3",

  -- For the transfer between siblings, and the scheduler's costs, which were not measured here.
  preset = "x86-48",

  -- Inferred from the order in which lockhammer pinned its threads.
  sockets = 2,
  cores = 22,
  smt = 2,
  fill = "siblings",
  extend = "sockets",

  -- From its rows without a lock, whose three workloads give 1.1, 1.2 and 1.5.
  smt_slowdown = 1.2,

  -- Its one-thread rows for test-and-set and the queued lock.
  lock_cost = "26ns",

  -- Fitted to its three spin locks with no work, on 3 to 44 threads.
  line_transfer = "42ns",
  line_read = "8.7ns",

  -- Fitted to its test-and-set lock.
  transfer_occupancy = 0.55,

  -- Not fitted: 2.71 times the transfer within a socket, as on the two Xeon E5-2695 v4 of
  -- nviennot/core-to-core-latency (118.1 and 43.5 ns).
  socket_transfer = "114ns",

  -- Of a Xeon E5-2697 v4, with reads and writes mixed (RRZE-HPC/kerncraft).
  memory_bandwidth = "61.5GB/s",
  memory_domains = 2,
  core_bandwidth = "11.2GB/s",
  cache_size = "45MB",
}
