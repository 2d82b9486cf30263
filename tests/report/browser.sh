#!/bin/sh
# Opens HTML reports in headless Chromium, and fails on a wrong page or anything in the console.
set -eu
browser=${CHROMIUM:-$(command -v chromium || command -v chromium-browser)} || exit 77
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
sandbox=
[ "$(id -u)" -ne 0 ] || sandbox=--no-sandbox

# visit PAGE CHECK: runs that function of browser.js in the page.
visit() {
    { cat "$1"; echo "<script>"; cat "$SMPSIM_SOURCE/tests/report/browser.js"; echo "report($2);</script>"; } >visit.html
    "$browser" --headless $sandbox --disable-gpu --disable-quic --no-first-run --disable-sync \
        --disable-background-networking --disable-component-update --user-data-dir=profile \
        --window-size=500,900 --virtual-time-budget=5000 --enable-logging=stderr \
        --dump-dom "file://$folder/visit.html" >page 2>log
    if grep CONSOLE log || ! grep -q 'data-outcome="passed"' page; then
        echo "$1 failed: $(grep -o 'data-outcome="[^"]*"' page)"
        exit 1
    fi
}

cat >many.lua <<'LUA'
local ops = { hold("=1+1", 70), hold('a,"b"', 80), hold("ロック", 90),
  hold("</script>", { work(exp(9000)), hold("<img src=x onerror=alert(1)>", 5, "<!--<script>") }) }
for i = 1, 4000 do ops[#ops + 1] = hold("lock" .. i, 1) end
return { name = "<b>&amp;", cpus = "1-6", run = { transactions = 60, replications = 2, interval = "1ms" },
  workload = { transaction = ops } }
LUA
"$SMPSIM" many.lua -o many.html
visit many.html sortsAndOpens

study=$SMPSIM_SOURCE/scenarios/oltp-kernel.lua
"$SMPSIM" "$study" --cpus 2,3 --set run.transactions=100 --set run.interval=1ms -o simulated.json
"$SMPSIM" analyze "$study" --cpus 1-4 -o theory.json
"$SMPSIM" monitor -o measured.json -- "$SUBJECT" counts
"$SMPSIM" convert measured.json -o kernel.lock_stat
"$SMPSIM" compare simulated.json theory.json measured.json kernel.lock_stat -o all.html
"$SMPSIM" advise "$study" --cpus 16 --set run.transactions=100 -o advice.html
"$SMPSIM" explain "$study" --cpus 4 --set run.transactions=100 -o explanation.html
"$SMPSIM" convert kernel.lock_stat -o kernel.html
for page in all advice explanation kernel; do
    visit $page.html opensEveryRun
done
