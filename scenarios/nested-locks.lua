-- An outer lock shields an inner one: no one ever waits for "page", though it is busy most of the
-- time. Remove the outer lock, and the queue just moves inside.
return {
  cpus = "1,2,4,8,16",
  workload = {
    transaction = {
      work(exp(8000)),
      hold("table", { work(100), hold("page", exp(900)) }),
    },
  },
  variants = {
    ["no outer lock"] = { locks = { table = { remove = true } } },
  },
}
