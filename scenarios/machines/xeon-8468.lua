-- The two Intel Xeon Platinum 8468 (Sapphire Rapids) on which rs3lab/TCLocks ran will-it-scale.
return {
  description = "2 sockets x 48 cores, Intel Sapphire Rapids; fitted to two benchmarks",

  -- For the costs that were not fitted.
  preset = "xeon-8375c",
  warning = "Machine xeon-8468 was fitted to two benchmarks of a virtual machine; "
    .. "none of its costs was measured.",

  sockets = 2,
  cores = 48,
  smt = 1,

  -- One thread locks and unlocks a mutex in 27 ns, of which the loop is taken to be 2.
  lock_cost = "25ns",

  -- Fitted to that benchmark on 2 to 94 threads.
  line_stay = "20ns",

  -- Fitted to its loop of dup and close, as --kernel traces it. Their ratio is Ice Lake's.
  line_transfer = "120ns",
  socket_transfer = "253ns",

  -- Of a Xeon 8470, with reads and writes mixed. docs/memory.md has the sources.
  memory_bandwidth = "248GB/s",
  memory_domains = 4,
  core_bandwidth = "19GB/s",
  cache_size = "105MB",
}
