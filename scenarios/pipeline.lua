-- Groups of threads depend on each other through events. Here one reader feeds all the workers, so
-- the curve flattens with hardly any waiting for locks: the CPUs are idle instead.
return {
  cpus = "1,2,4,8,16",
  workload = {
    {
      name = "reader",
      threads = 1,
      background = true, -- its transactions are not counted
      transaction = { wait("request"), work("5us"), hold("queue", 100), post("item") },
    },
    {
      name = "worker",
      threads_per_cpu = 1,
      transaction = { post("request"), wait("item"), hold("queue", 100), work(exp("30us")) },
    },
  },
}
