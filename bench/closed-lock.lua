-- The model of peers/lock_model.h: each CPU thinks, then holds one FIFO lock, at 80% offered load.
return {
  workload = { transaction = {} },
  adjust = function(cpus)
    return { workload = { transaction = { work(exp(100 * cpus / 0.8)), hold("lock", exp(100)) } } }
  end,
  run = { warmup = 0, replications = 1 },
}
