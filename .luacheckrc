std = "lua54"
max_line_length = 100
read_globals = {
  "work", "hold", "hold_shared", "iowait", "sleep", "post", "wait", "barrier",
  "atomic", "write", "read",
  "times", "maybe", "choose", "exp", "uniform", "lognormal", "empirical",
}
-- Its functions define those globals, and have no bodies.
files["share/lua/smpsim.lua"] = { ignore = { "121", "212" } }
