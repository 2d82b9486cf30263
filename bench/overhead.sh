#!/usr/bin/env bash
# What the monitor and the recorder add to a program. Plain and watched runs take turns.
# Usage: overhead.sh SMPSIM BENCH_FOLDER     Environment: ROUNDS=15
set -euo pipefail
export LC_ALL=C
smpsim=$1 pairs=$2/lock_pairs sqlite=$2/sqlite_queries
trace=$(mktemp)
trap 'rm -f "$trace"' EXIT
# shellcheck source=bench/timing.sh
. "$(dirname "$0")/timing.sh"

# A row has three figures from each of four runs; the first is ns per pair, the second per clock call.
rounds=$(for _ in $(seq "${ROUNDS:-15}"); do
    echo "$("$pairs") $("$smpsim" monitor -o /dev/null -- "$pairs")" \
        "$("$smpsim" monitor --exact -o /dev/null -- "$pairs") $("$smpsim" record -o "$trace" -- "$pairs")"
done)

show() {
    printf '%-46s %6.1f\n' "$1" "$(median_of "$2" <<<"$rounds")"
}

# shellcheck disable=SC2016 # these are awk's expressions
{
    show "Lock and unlock, ns" '$1'
    show "clock_gettime, ns" '$2'
    show "The monitor adds, ns per pair" '$4 - $1'
    show "The monitor with --exact adds, ns per pair" '$7 - $1'
    show "The recorder adds, ns per event" '($10 - $1) / 2'
    show "The same, in calls of clock_gettime" '($10 - $1) / 2 / $2'
}

"$smpsim" record -o "$trace" -- "$sqlite" 2
events=$("$smpsim" convert "$trace" | grep -Ec '^(acquire|release)')
rounds=$(wc -c <"$trace")
show "Stored bytes per event of SQLite, with its work" "\$1 / $events"
