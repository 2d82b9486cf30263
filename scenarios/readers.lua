-- Readers never wait for each other here, yet they stop scaling: each must write the lock's one
-- cache line to enter and to leave. Sharding the lock spreads those writes.
return {
  cpus = "1,2,4,8,16,32,48",
  machine = "x86-48",
  locks = { config = { kind = "rwspin" } },
  workload = { transaction = { work(exp(500)), hold_shared("config", 200) } },
  variants = { sharded = { locks = { config = { shards = 64 } } } },
}
