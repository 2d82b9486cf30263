---@meta smpsim
-- Completion and checks for scenarios in the Lua language server. docs/scenarios.md says how to
-- turn them on, and has the full meaning of each key.

---Steps, or a time such as "5us".
---@alias smpsim.Time number|string
---@alias smpsim.Duration smpsim.Time|smpsim.Distribution
---@alias smpsim.Ops smpsim.Op|smpsim.Ops[]

---@class smpsim.Op
---@class smpsim.Distribution

---@alias smpsim.Kind
---| "spin" # Ideal: waiters busy-wait, in arrival order
---| "suspend" # Ideal: waiters sleep, in arrival order
---| "hybrid" # Ideal: waiters spin, then sleep
---| "tas" # Test and set
---| "ttas" # Test, and test and set
---| "ticket" # All waiters spin on one line
---| "mcs" # Each waiter spins on its own line
---| "cna" # MCS that prefers the holder's socket
---| "futex" # glibc's mutex
---| "heir" # Go's and Java's mutex
---| "adaptive" # Spins while the holder runs
---| "rwspin" # Readers share; waiters spin
---| "rwsuspend" # Readers share; waiters sleep, as in glibc up to 2.24
---| "rwlock" # Today's glibc reader-writer lock
---| "pi" # glibc's priority-inheriting mutex
---| "rwsem" # Linux's reader-writer semaphore

---@alias smpsim.Preset string
---| "ideal"
---| "server"
---| "x86-48"
---| "x86-88"
---| "graviton2"
---| "xeon-8375c"
---| "xeon-8468"
---| "epyc-7r13"

---@class (exact) smpsim.Machine
---@field preset? smpsim.Preset A preset or a machine file to start from
---@field description? string
---@field warning? string Repeated with the results
---@field step_ns? number The length of a step
---@field sockets? integer
---@field cores? integer In a socket
---@field smt? integer CPUs in a core
---@field cluster_cores? integer Cores that share a cache
---@field fill? "siblings"|"cores"|"sockets" Which CPUs a smaller count uses
---@field extend? "sockets"|"cores" What is added for more CPUs than it has
---@field smt_slowdown? number How many times longer work takes beside a busy sibling
---@field sibling_transfer? smpsim.Time For a cache line to move within a core
---@field line_transfer? smpsim.Time Between cores
---@field cluster_transfer? smpsim.Time Between clusters
---@field socket_transfer? smpsim.Time Between sockets
---@field transfer_occupancy? number The share of a transfer for which the next one cannot arrive
---@field line_read? smpsim.Time For a line to serve one more reader
---@field line_stay? smpsim.Time For a CPU to keep a line that others want
---@field store_slack? smpsim.Time For a thread to run on past a store that misses
---@field far_atomic? smpsim.Time For an atomic that is carried out without moving the line
---@field atomic_cost? smpsim.Time For an atomic instruction on a line that its CPU has
---@field lock_cost? smpsim.Time An uncontended lock and unlock
---@field syscall_cost? smpsim.Time A futex call
---@field wake_cost? smpsim.Time What a wake-up costs the waker
---@field local_wake_cost? smpsim.Time The same, when no CPU is free to be called
---@field core_speed? number How many times faster than the recording's its cores do work
---@field memory_bandwidth? string|number Of each socket, like "120GB/s"
---@field memory_domains? integer In a socket; they share its cores and its bandwidth evenly
---@field core_bandwidth? string|number What one core can fetch from the memory
---@field cache_size? string|number The last-level cache of each cluster, like "32MB"
---@field ipi_latency? smpsim.Time
---@field context_switch? smpsim.Time

---@class (exact) smpsim.Scheduler
---@field queues? "global"|"per_cpu"
---@field notify? "one"|"idle"|"all" Which CPUs a wake-up interrupts
---@field quantum? smpsim.Time The time slice
---@field wake_preempts? boolean A woken thread takes the CPU from one that has run for longer
---@field interrupt? smpsim.Ops The kernel's path for an I/O completion
---@field wake? smpsim.Ops Its path to make a thread runnable
---@field dispatch? smpsim.Ops Its path to look for a thread

---@class (exact) smpsim.Lock
---@field kind? smpsim.Kind
---@field spin? smpsim.Time How long a hybrid or futex waiter spins
---@field backoff? smpsim.Time Between a ttas waiter's looks
---@field hand_over? smpsim.Time From a writer's winning the lock until its hold begins
---@field prefer? "readers"|"writers"|"neither"
---@field lines? integer Cache lines of data that move with the lock
---@field false_sharing? boolean Threads use different bytes of this cache line
---@field even? boolean `shards` spreads the load evenly, whatever skew the trace shows
---@field shards? integer Each acquisition draws one
---@field hold_scale? number Scales the work under the lock
---@field public private? boolean One lock for each thread
---@field per_cpu? boolean One lock for each CPU
---@field remove? boolean The work stays, and the lock goes
---@field preempt? boolean If false, it holds off interrupts and time slices

---@class (exact) smpsim.Group
---@field name? string
---@field transaction? smpsim.Ops What each thread repeats
---@field trace? string|string[] Relative to the scenario
---@field replay? "recorded"|"clone"
---@field threads? integer
---@field threads_per_cpu? integer
---@field pin? boolean|integer|integer[]
---@field spread? string A recorded routine whose work the idle CPUs share
---@field traffic_scale? number Scales what its work moves to and from the memory
---@field saturated? boolean Skips I/O waits and sleeps
---@field excerpts? boolean Replays only enough of a long trace
---@field background? boolean Its transactions do not count

---@class (exact) smpsim.Run
---@field transactions? integer In each replication
---@field warmup? integer Transactions before measuring begins
---@field replications? integer
---@field precision? number Adds replications until the interval is this share of the throughput
---@field max_replications? integer The cap for `precision`
---@field seed? integer
---@field interval? smpsim.Time Repeats the counters this often

---@class smpsim.Changes
---@field cpus? string|integer|(string|integer)[] Like "1-8,16,32"
---@field machine? smpsim.Preset|smpsim.Machine
---@field scheduler? smpsim.Scheduler
---@field locks? table<string, smpsim.Lock> By name, in which * matches anything
---@field workload? smpsim.Group|smpsim.Group[]
---@field run? smpsim.Run

---@class (exact) smpsim.Scenario: smpsim.Changes
---@field name? string
---@field variants? table<string, smpsim.Changes> Each runs beside "base"
---@field adjust? fun(cpus: integer): smpsim.Changes? Changes for one CPU count

---Computes.
---@param duration smpsim.Duration On an otherwise idle machine
---@param bytes? number|string That it moves to or from the memory
---@return smpsim.Op
function work(duration, bytes) end

---Holds a lock meanwhile.
---@param lock string
---@param body smpsim.Duration|smpsim.Ops
---@param site? string The call site's name in the results
---@return smpsim.Op
function hold(lock, body, site) end

---Holds a lock as a reader.
---@param lock string
---@param body smpsim.Duration|smpsim.Ops
---@param site? string The call site's name in the results
---@return smpsim.Op
function hold_shared(lock, body, site) end

---Changes a cache line by an atomic instruction.
---@param line string
---@param site? string The call site's name in the results
---@return smpsim.Op
function atomic(line, site) end

---Stores to a cache line, and runs on while the line comes.
---@param line string
---@param site? string The call site's name in the results
---@return smpsim.Op
function write(line, site) end

---Loads from a cache line.
---@param line string
---@param site? string The call site's name in the results
---@return smpsim.Op
function read(line, site) end

---Leaves the CPU until a completion interrupt.
---@param duration smpsim.Duration
---@return smpsim.Op
function iowait(duration) end

---Leaves the CPU until a timer.
---@param duration smpsim.Duration
---@return smpsim.Op
function sleep(duration) end

---Lets one wait through.
---@param event string
---@return smpsim.Op
function post(event) end

---Waits for a post.
---@param event string
---@return smpsim.Op
function wait(event) end

---Waits until `count` threads have arrived; by default, all that use the barrier.
---@param name string
---@param count? integer
---@return smpsim.Op
function barrier(name, count) end

---@param count integer
---@param ops smpsim.Ops
---@return smpsim.Op
function times(count, ops) end

---@param probability number
---@param ops smpsim.Ops
---@return smpsim.Op
function maybe(probability, ops) end

---Runs one option, in proportion to its weight.
---@param options { [1]: number, [2]: smpsim.Ops }[]
---@return smpsim.Op
function choose(options) end

---@param mean smpsim.Time
---@return smpsim.Distribution
function exp(mean) end

---@param low smpsim.Time
---@param high smpsim.Time
---@return smpsim.Distribution
function uniform(low, high) end

---@param mean smpsim.Time
---@param cv number The standard deviation over the mean
---@return smpsim.Distribution
function lognormal(mean, cv) end

---One of the values, each equally likely.
---@param values smpsim.Time[]
---@return smpsim.Distribution
function empirical(values) end
