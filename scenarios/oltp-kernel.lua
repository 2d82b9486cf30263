-- The system of the Hitachi study: an operating system under a transaction workload, with about
-- 165,000 steps, 26 locks and 229 acquisitions in a transaction. `base` is the system that its
-- Table 2 measured on 4 CPUs. docs/study.md has the comparison, and says what each figure rests on.
--
--   lock1  the run queue's lock, taken by each wake-up and each dispatch
--   lock2  the interrupt handler's, taken by each I/O completion
--   lock3  a short one, taken often, and sometimes under lock4
--   lock4  a long one, whose waiters are suspended

-- From the study's Table 2.
local IO_COMPLETIONS = 1.76
local LOCK2_HOLD = 3460 / IO_COMPLETIONS
local LOCK3_ACQUISITIONS = 24.49
local LOCK3_HOLD = 212 / LOCK3_ACQUISITIONS

-- Fitted to its Table 2.
local THREADS_PER_CPU = 2
local IO_WAIT = 112000
local LOCK4_HOLD = 9200
local WAKE_HOLD = 60
local DISPATCH_HOLD = 680
local LINE_TRANSFER = 60

-- Chosen to give its totals. It says nothing else of the other locks.
local MINOR_LOCKS, MINOR_ACQUISITIONS, MINOR_HOLD = 22, 193, 60
local WORK_BETWEEN_LOCKS = 110500

-- What broadcast IPIs add to lock1's acquisitions on 4 CPUs, and what they and suspension add.
local BROADCAST_DISPATCHES, ALL_EXTRA_DISPATCHES = 1.0, 3.2

local dispatch = hold("lock1", exp(DISPATCH_HOLD))

-- Makes something happen `mean` times in a transaction, at points scattered over its steps.
local function scatter(steps, mean, ops)
  local chances = 2 * math.ceil(mean)
  for _ = 1, chances do
    table.insert(steps[math.random(#steps)], maybe(mean / chances, ops))
  end
end

local function workload(options)
  math.randomseed(1)
  local steps = {}
  for i = 1, MINOR_ACQUISITIONS do
    steps[i] = {
      work(exp(WORK_BETWEEN_LOCKS / MINOR_ACQUISITIONS)),
      hold("lock" .. 5 + i % MINOR_LOCKS, exp(MINOR_HOLD)),
    }
  end
  local lock3 = hold("lock3", exp(LOCK3_HOLD))
  local nested = hold("lock4", { work(exp(LOCK4_HOLD)), lock3 })
  local flat = { hold("lock4", exp(LOCK4_HOLD)), lock3 }
  scatter(steps, 2, options.flat and flat or nested)
  scatter(steps, LOCK3_ACQUISITIONS - 2, { work(exp(100)), lock3 })
  scatter(steps, IO_COMPLETIONS, iowait(exp(IO_WAIT)))
  -- The dispatches that a variant takes away come back at random times, as theory has them.
  scatter(steps, options.random_dispatches or 0, dispatch)
  return { threads_per_cpu = THREADS_PER_CPU, transaction = steps }
end

local one_ipi = { notify = "one" }
local spinning = { lock4 = { kind = "spin", preempt = false } }

return {
  cpus = "1-32",
  machine = { line_transfer = LINE_TRANSFER, ipi_latency = 300, context_switch = 800 },
  scheduler = {
    notify = "idle",
    interrupt = hold("lock2", exp(LOCK2_HOLD)),
    wake = hold("lock1", exp(WAKE_HOLD)),
    dispatch = dispatch,
  },
  locks = { ["*"] = { preempt = false }, lock4 = { kind = "suspend", preempt = true } },
  workload = workload {},
  -- The study's own size runs longer, so that lock2's rare contentions are well counted.
  adjust = function(cpus)
    return cpus == 4 and { run = { transactions = 5000 } } or nil
  end,
  variants = {
    no_ipi_bursts = {
      scheduler = one_ipi,
      workload = workload { random_dispatches = BROADCAST_DISPATCHES },
    },
    no_nesting = { workload = workload { flat = true } },
    no_suspension = { locks = spinning },
    none_of_the_three = {
      scheduler = one_ipi,
      locks = spinning,
      workload = workload { random_dispatches = ALL_EXTRA_DISPATCHES, flat = true },
    },
  },
}
