-- The default machine. Every cost is zero by definition, so results show queueing alone.
return {
  description = "no costs: locks, wake-ups and switches are free",
}
