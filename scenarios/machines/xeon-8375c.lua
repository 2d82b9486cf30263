-- Two Intel Xeon Platinum 8375C (Ice Lake). No lock was measured on it.
return {
  description = "2 sockets x 32 cores x 2 SMT, Intel Ice Lake; not validated",
  warning = "Machine xeon-8375c is not validated: only its cache-line transfers were measured.",

  -- For the costs of locks, reads and the scheduler.
  preset = "x86-48",

  -- 128 CPUs, whose transfer times split in half, as two sockets' do.
  sockets = 2,
  cores = 32,
  smt = 2,
  fill = "cores",
  extend = "sockets",

  -- From nviennot/core-to-core-latency: the least of all pairs, and the first and third quartiles.
  sibling_transfer = "8ns",
  line_transfer = "51.2ns",
  socket_transfer = "107.9ns",

  -- Borrowed from xeon-8468, its successor.
  line_stay = "20ns",

  -- Assumed: no transfer overlaps another.
  transfer_occupancy = 1,

  -- Assumed: the most that lockhammer's host x86-3 shows within a socket.
  smt_slowdown = 1.5,

  -- Of a Xeon 8360Y, with reads and writes mixed. docs/memory.md has the sources.
  memory_bandwidth = "152.3GB/s",
  memory_domains = 2,
  core_bandwidth = "18GB/s",
  cache_size = "54MB",
}
