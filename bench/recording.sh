#!/usr/bin/env bash
# Whether a recording holds the program's own time: the CPU time of its replay on one CPU, over
# that of a plain run there. Plain and recorded runs take turns, alone and beside a busy loop.
# Usage: recording.sh SMPSIM BENCH_FOLDER     Environment: ROUNDS=5
set -euo pipefail
export LC_ALL=C
smpsim=$(realpath "$1") sqlite=$(realpath "$2/sqlite_queries")
# shellcheck source=bench/timing.sh
. "$(dirname "$0")/timing.sh"
enter_scratch_folder
seq 1000000 >input

plain_seconds() {
    local TIMEFORMAT='%3U %3S'
    { time taskset -c 0 "$@" >/dev/null; } 2>&1 | awk '{ print $1 + $2 }'
}

recorded_seconds() {
    taskset -c 0 "$smpsim" record --one-cpu -o trace -- "$@" >/dev/null 2>&1
    "$smpsim" trace --cpus 1 --set workload.replay=recorded --set run.replications=1 \
        --format json 2>/dev/null | tr -d ' \n' | grep -o '"cpu_time":{[^}]*' |
        grep -oP '"(work|overhead)":\K[^,]+' | awk '{ sum += $1 } END { print sum / 1e9 }'
}

ratio() {
    for _ in $(seq "${ROUNDS:-5}"); do
        echo "$(recorded_seconds "$@") $(plain_seconds "$@")"
    done | median_of "\$1 / \$2"
}

show() {
    local quiet rival
    quiet=$(ratio "${@:2}")
    timeout 120 taskset -c 0 sh -c 'while :; do :; done' >/dev/null 2>&1 &
    rival=$!
    printf '%-32s %6.2f %6.2f\n' "$1" "$quiet" "$(ratio "${@:2}")"
    kill "$rival"
}

printf '%-32s %6s %6s\n' "Recorded over plain CPU time" Quiet Busy
show "xz, 4 threads" xz -T4 -0 -c input
show "sort, 4 threads" sort --parallel=4 -r input
show "SQLite, 2 threads" "$sqlite" 2
show "A pipeline of three processes" sh -c 'cat input | gzip | gzip -d'
