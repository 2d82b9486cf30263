#!/bin/sh
# Fails allocations, one in each run. The command must then give its usual output, or else say that
# memory ran out, with status 1 and no file. TRIES is how many of each command's are tried.
set -eu
if ldd "$SMPSIM" | grep -q libasan; then exit 77; fi # it has its own allocator
library=$PWD/tests/failing_malloc.so
fixtures=$SMPSIM_SOURCE/tests/fixtures
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
failures=0

try() {
    rm -rf good && mkdir good
    count=$(cd good && LD_PRELOAD=$library "$SMPSIM" "$@" 2>&1 | tail -n 1)
    for at in $(seq 1 $((count / ${TRIES:-150} + 1)) "$count"); do
        rm -rf run && mkdir run
        status=0
        (cd run && FAIL_AT=$at LD_PRELOAD=$library exec "$SMPSIM" "$@") 2>errors || status=$?
        if [ $status -eq 0 ] && diff -r good run >/dev/null; then continue; fi
        # Of two files, the first may be whole.
        if [ $status -eq 1 ] && grep -q memory errors && ! diff -r good run | grep -qv '^Only in good'; then continue; fi
        echo "smpsim $*: allocation $at of $count gave status $status: $(cat errors)"
        failures=$((failures + 1))
    done
}

cat >s.lua <<'LUA'
return { cpus = "1,3", machine = { preset = "x86-48", line_read = 9 },
  run = { transactions = 20, replications = 2, interval = 9000, precision = 0.1 },
  scheduler = { notify = "idle", dispatch = hold("q", 9) }, locks = { a = { kind = "futex" } },
  workload = { transaction = { hold("a", { hold("b", exp(300)) }), iowait(99) } } }
LUA
"$SMPSIM" s.lua --shard 1/1 -o shard.json
"$SMPSIM" s.lua -o whole.json
try ../s.lua -j 1 -o out.json --timeline timeline.json
try advise ../s.lua -j 1 -o out.html
try explain ../s.lua -j 1 -o out.txt
try analyze "$fixtures/instructions-v1.trace" --cpus 2 -o out.csv
try "$fixtures/recorded-v1.bin" --cpus 2 -j 1 -o out.txt
try convert "$fixtures/text-v1.trace" -o out.bin
try convert "$fixtures/lock_stat-0.3.txt" --cpus 2 --elapsed 1s -o out.lua
try compare ../whole.json "$fixtures/lock_stat-0.3.txt" -o out.txt
try merge ../shard.json -o out.json
[ $failures -eq 0 ]
