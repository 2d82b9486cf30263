-- A lock that is held for a tenth of each transaction caps the speed-up at 10, on any machine.
-- Sharding it or shortening its holds moves the cap. Each variant runs beside the base.
return {
  cpus = "1,2,4,8,16,32",
  workload = {
    transaction = { work(exp(9000)), hold("table", exp(1000)) },
  },
  variants = {
    sharded = { locks = { table = { shards = 4 } } },
    shorter = { locks = { table = { hold_scale = 0.5 } } },
  },
}
