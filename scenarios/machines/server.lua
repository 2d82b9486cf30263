-- A typical large server, and no particular one. A recording's default machine has these costs
-- beyond the CPUs of the host that made it.
return {
  description = "2 sockets x 64 cores; typical figures, and the default beyond a host's own CPUs",

  -- For the costs of locks and of the scheduler.
  preset = "x86-48",

  sockets = 2,
  cores = 64,
  smt = 1,
  fill = "cores",
  extend = "sockets",

  -- Within a socket, the large machines in nviennot/core-to-core-latency take about 50 ns if their
  -- cores share one cache, and 110 ns between dies if they do not. This is the geometric mean.
  line_transfer = "75ns",

  -- Their median between sockets.
  socket_transfer = "135ns",

  -- Assumed: no transfer overlaps another.
  transfer_occupancy = 1,

  -- Borrowed from xeon-8468.
  line_stay = "20ns",

  -- The medians of the other presets, but for the cache, which is their mean.
  memory_bandwidth = "155GB/s",
  memory_domains = 1,
  core_bandwidth = "18.5GB/s",
  cache_size = "50MB",
}
