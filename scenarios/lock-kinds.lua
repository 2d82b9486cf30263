-- An ideal lock only levels off. On a real machine, waiters that hammer the lock's cache line get
-- in the holder's way, and throughput falls. A queue lock does not, and "cna" keeps to one socket.
local variants = {}
for _, kind in ipairs { "tas", "ticket", "mcs", "cna" } do
  variants[kind] = { locks = { table = { kind = kind } } }
end

return {
  cpus = "1,2,4,8,16,44,88",
  machine = "x86-88",
  locks = { table = { lines = 2 } }, -- the data that moves with the lock
  workload = { transaction = { work(exp("2us")), hold("table", "200ns") } },
  run = { transactions = 500000 }, -- "cna" leaves the other socket waiting for long spells
  variants = variants,
}
