-- A suspending lock stands unused while its next owner wakes up. If that takes longer than a hold,
-- waiters pile up into a convoy, and throughput falls. Spinning first puts that off. Each
-- suspension also runs the scheduler, so "runq" is only taken in the variants.
return {
  cpus = "1,2,4,8,16",
  machine = { wake_cost = "1us", ipi_latency = "2us", context_switch = "2us" },
  scheduler = { wake = { hold("runq", 100) }, dispatch = { hold("runq", 200) } },
  workload = {
    transaction = { work(exp("10us")), hold("log", exp("1us")) },
  },
  variants = {
    suspend = { locks = { log = { kind = "suspend" } } },
    hybrid = { locks = { log = { kind = "hybrid", spin = "10us" } } },
  },
}
