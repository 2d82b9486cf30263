-- A real trace, cloned to fill the machine, and what two changes to its hot lock would give.
return {
  cpus = "1,2,4,8,16,32",
  workload = { trace = "../traces/samples/sqlite.trace.gz", replay = "clone" },
  variants = {
    ["4 arenas"] = { locks = { sqlite_malloc = { shards = 4 } } },
    ["no lock"] = { locks = { sqlite_malloc = { remove = true } } },
  },
}
