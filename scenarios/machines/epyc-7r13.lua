-- Two AMD EPYC 7R13 (Milan). No lock was measured on it.
return {
  description = "2 sockets x 48 cores x 2 SMT, AMD Milan; not validated",
  warning = "Machine epyc-7r13 is not validated: only its cache-line transfers were measured.",

  -- For the costs of locks, reads and the scheduler.
  preset = "x86-48",

  -- 192 CPUs of a 48-core model. In Milan, eight cores share a die and its cache.
  sockets = 2,
  cores = 48,
  cluster_cores = 8,
  smt = 2,
  fill = "cores",
  extend = "sockets",

  -- From nviennot/core-to-core-latency: the least of all pairs, the 5th percentile, and the first
  -- and third quartiles.
  sibling_transfer = "9.7ns",
  line_transfer = "23.3ns",
  cluster_transfer = "110.5ns",
  socket_transfer = "200.6ns",

  -- Assumed: no transfer overlaps another.
  transfer_occupancy = 1,

  -- Assumed: the most that lockhammer's host x86-3 shows within a socket.
  smt_slowdown = 1.5,

  -- Of a 64-core EPYC, with reads and writes mixed. docs/memory.md has the sources.
  memory_bandwidth = "161GB/s",
  memory_domains = 4,
  core_bandwidth = "35GB/s",
  cache_size = "32MB",
}
