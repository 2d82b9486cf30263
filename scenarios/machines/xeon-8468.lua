-- The two Intel Xeon Platinum 8468 (Sapphire Rapids) on which rs3lab/TCLocks ran will-it-scale.
return {
  description = "2 sockets x 48 cores, Intel Sapphire Rapids; fitted to one mutex",

  -- Its transfers were not measured, so they are those of the generation before.
  preset = "xeon-8375c",
  warning = "Machine xeon-8468 was fitted to one benchmark; its transfer times are Ice Lake's.",

  sockets = 2,
  cores = 48,
  smt = 1,

  -- One thread locks and unlocks a mutex in 27 ns, of which the loop is taken to be 2.
  lock_cost = "25ns",

  -- Fitted to that benchmark on 2 to 94 threads.
  line_stay = "7ns",
}
