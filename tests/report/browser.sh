#!/bin/sh
# Makes a report of every sort, and has browser.js use them in headless Chromium.
# Environment: REPORTS=FOLDER keeps them, to be looked at.
set -eu
browser=${CHROMIUM:-$(command -v chromium || command -v chromium-browser)} || exit 77
command -v node >/dev/null || exit 77
folder=${REPORTS:-$(mktemp -d)}
[ -n "${REPORTS:-}" ] || trap 'rm -rf "$folder" 2>/dev/null || true' EXIT
cd "$folder"

cat >many.lua <<'LUA'
local ops = { hold("=1+1", 70), hold('a,"b"', 80), hold("ロック", 90),
  hold("</script>", { work(exp(9000)), hold("<img src=x onerror=alert(1)>", 5, "<!--<script>") }) }
for i = 1, 4000 do ops[#ops + 1] = hold("lock" .. i, 1) end
return { name = "<b>&amp;", cpus = "1-6", run = { transactions = 60, replications = 2, interval = "1ms" },
  workload = { transaction = ops } }
LUA
cat >variants.lua <<'LUA'
local variants = {}
for i = 1, 9 do variants["v" .. i] = { locks = { b = { hold_scale = i } } } end
return { cpus = { 1, 2, 128 }, variants = variants, run = { transactions = 2560, replications = 2 },
  workload = { transaction = { work(1000000), hold("a", 300), hold("b", 20) } } }
LUA
cat >lines.lua <<'LUA'
return { cpus = { 1, 2, 4, 8, 16 }, machine = "x86-48", run = { transactions = 2000 },
  workload = { transaction = { work(exp(300)), atomic("hits", "count (app.c:7)") } } }
LUA
cat >sliver.lua <<'LUA'
return { cpus = 1, run = { transactions = 4001, warmup = 0, replications = 1, interval = 1000200 },
  workload = { transaction = hold("a", 1000) } }
LUA
cat >memory.lua <<'LUA'
return { cpus = { 1, 2, 4, 8, 16 }, machine = { memory_bandwidth = "10GB/s" }, run = { transactions = 200 },
  workload = { transaction = work("1us", 2000) } }
LUA
for name in many variants lines sliver memory; do "$SMPSIM" $name.lua -o $name.html; done

cat >recorded.trace <<'TRACE'
smpsim-trace 2
examined
machine lock_cost 0
thread main
work 9000000
post go
thread helper
wait go
acquire a
work 1000000
release a
TRACE
"$SMPSIM" recorded.trace --cpus 1-4 -o recorded.html
sed 's/^examined/&\ndoubt memory_map 0.9/; s/^work 9000000/work 1/; s/^acquire a/work 1/; /^release a/d' recorded.trace >doubtful.trace
for helper in 2 3 4 5 6 7 8; do printf 'thread h%s\nwork 1000000\n' $helper; done >>doubtful.trace
sed -i '1s/2/3/' doubtful.trace
"$SMPSIM" doubtful.trace --cpus 1,8 -o doubtful.html 2>/dev/null
sed '1s/2/3/; s/^work 9000000/in "load (app.c:12)" "main (app.c:40)"\n&/' recorded.trace >serial.trace
"$SMPSIM" advise serial.trace --cpus 4 -o serial.html

fixtures=$SMPSIM_SOURCE/tests/fixtures
study=$SMPSIM_SOURCE/scenarios/oltp-kernel.lua
"$SMPSIM" "$study" --cpus 2,3 --set run.transactions=100 --set run.interval=1ms -o simulated.json
"$SMPSIM" analyze "$study" --cpus 1-4 -o theory.json
"$SMPSIM" monitor -o measured.json -- "$SUBJECT" counts
"$SMPSIM" compare simulated.json theory.json measured.json "$fixtures/lock_stat-0.3.txt" -o all.html
"$SMPSIM" advise "$study" --cpus 16 --set run.transactions=100 -o advice.html
"$SMPSIM" explain "$study" --cpus 4 --set run.transactions=100 -o explanation.html
"$SMPSIM" convert "$fixtures/lock_stat-0.3.txt" -o kernel.html
"$SMPSIM" convert "$fixtures/perf-lock.txt" -o perf.html
"$SMPSIM" convert "$fixtures/mutrace.txt" -o mutrace.html
"$SMPSIM" "$study" --set run.transactions=100 --set run.replications=1 -o study.html 2>/dev/null
[ "$(wc -c <study.html)" -lt 2000000 ]

timeout 180 node "$SMPSIM_SOURCE/tests/report/browser.js" "$browser"
