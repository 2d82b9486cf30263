-- For memory.sh, which gives the cores in each domain and the bytes that a step moves.
return {
  machine = { sockets = 4, cores = 1, memory_bandwidth = "1GB/s" },
  run = { transactions = 1440, replications = 2 },
  workload = { transaction = { work("1ms", 1), barrier("step") } },
}
