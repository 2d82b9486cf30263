-- A suspending lock stands unused while its next owner wakes up. If that takes longer than a hold,
-- waiters pile up into a convoy, and throughput falls. Spinning briefly first avoids it for a while.
return {
  cpus = "1,2,4,8,16",
  machine = { wake_cost = "1us", ipi_latency = "2us", context_switch = "2us" },
  workload = {
    transaction = { work(exp("10us")), hold("log", exp("1us")) },
  },
  variants = {
    suspend = { locks = { log = { kind = "suspend" } } },
    hybrid = { locks = { log = { kind = "hybrid", spin = "10us" } } },
  },
}
