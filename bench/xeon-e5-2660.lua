-- The two Xeon E5-2660 of folly's reader-writer lock figures. Nothing here is fitted to those.
return {
  preset = "x86-88",
  cores = 8,
  fill = "cores",
  -- The E5-2690, of the same generation, in nviennot/core-to-core-latency.
  line_transfer = "32.2ns",
  socket_transfer = "114.4ns",
}
