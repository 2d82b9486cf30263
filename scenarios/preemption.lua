-- With more threads than CPUs, a time slice can end while a thread holds a spin lock or stands in
-- its queue. Everyone behind it then spins until it runs again. Kernels forbid that preemption.
return {
  cpus = "1,2,4,8",
  scheduler = { quantum = "1ms" },
  workload = {
    threads_per_cpu = 2,
    transaction = { work(exp("20us")), hold("cache", "1us") },
  },
  variants = {
    ["no preemption"] = { locks = { cache = { preempt = false } } },
  },
}
