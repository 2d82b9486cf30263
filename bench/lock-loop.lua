-- The loop of all three measured data sets. accuracy.sh gives each row's machine, kind and times.
return {
  locks = { lock = {} },
  workload = { transaction = { hold("lock", 0) } },
  run = { transactions = 4000, warmup = 1000 },
}
