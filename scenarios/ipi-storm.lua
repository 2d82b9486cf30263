-- When an I/O completion interrupts every idle CPU, they all go for the run queue's lock at once.
-- Its arrivals are then far from random: compare "Contended" with the variant that tells one CPU.
return {
  cpus = "2,4,8,16",
  machine = { ipi_latency = 300, context_switch = 800 },
  scheduler = {
    notify = "idle",
    interrupt = { hold("intr", 1800) },
    wake = { hold("runq", 200) },
    dispatch = { hold("runq", 400) },
  },
  workload = {
    transaction = { work(exp("50us")), iowait(exp("200us")) },
  },
  variants = {
    ["one IPI"] = { scheduler = { notify = "one" } },
  },
}
