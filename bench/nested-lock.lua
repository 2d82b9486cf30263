-- closed-lock.lua with a second lock inside the first, and two threads for each CPU. Spinners
-- are preempted, so it falls into a convoy, with a context switch in every transaction.
return {
  workload = { transaction = {}, threads_per_cpu = 2 },
  adjust = function(cpus)
    local section = hold("lock", { work(exp(50)), hold("inner", exp(50)) })
    return { workload = { transaction = { work(exp(100 * cpus / 0.8)), section } } }
  end,
  run = { warmup = 0, replications = 1 },
}
