-- What a recorded program is like: a real kind of lock, with data, on a machine with costs.
return {
  machine = "x86-88",
  locks = { lock = { kind = "futex", lines = 1 } },
  workload = { transaction = {} },
  adjust = function(cpus)
    return { workload = { transaction = { work(exp(500 * cpus)), hold("lock", exp(100)) } } }
  end,
  run = { warmup = 0, replications = 1 },
}
