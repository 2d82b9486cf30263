#!/usr/bin/env bash
# What users run: the CPU time of each, beside SystemC's for ten million acquisitions on 32 CPUs.
# Usage: workloads.sh SMPSIM BENCH_FOLDER     Environment: ROUNDS=3
set -euo pipefail
export LC_ALL=C SYSTEMC_DISABLE_COPYRIGHT_MESSAGE=1
smpsim=$(realpath "$1") peers=$(realpath "$2") bench=$(realpath "$(dirname "$0")")
sqlite=$bench/../traces/samples/sqlite.trace.gz
# shellcheck source=bench/timing.sh
. "$bench/timing.sh"
enter_scratch_folder

names=("SQLite sample, default sweep" "The same under futex on x86-88, at 8 and 32"
    "The study's scenario, with its variants" "ticket on x86-88, at 32 and 88"
    "4,096 CPUs and 100,000 threads" "Loading the SQLite sample")

run_round() {
    local run=("$smpsim" --jobs 1)
    {
        cost_of "$peers/systemc_lock" 32 10000000
        cost_of "${run[@]}" "$sqlite" --cpus 1-32 -o sweep.csv
        cost_of "${run[@]}" "$sqlite" --cpus 8,32 --machine x86-88 --set 'locks.*.kind=futex'
        cost_of "${run[@]}" "$bench/../scenarios/oltp-kernel.lua"
        cost_of "${run[@]}" "$bench/closed-lock.lua" --cpus 32,88 --machine x86-88 \
            --set locks.lock.kind=ticket --set run.transactions=1000000
        cost_of "${run[@]}" "$bench/closed-lock.lua" --cpus 4096 --set workload.threads=100000 \
            --set run.transactions=1000000
        cost_of "${run[@]}" "$sqlite" --cpus 1 --set run.transactions=1 --set run.replications=1
    } | awk '{ printf "%s %s ", $1, $3 } END { print "" }'
}

: "${ROUNDS:=3}"
rounds=$(for _ in $(seq "$ROUNDS"); do run_round; done)
printf '\n%-46s %11s %10s %9s\n' "Medians of $ROUNDS rounds" 'CPU seconds' '/ SystemC' Megabytes
for i in "${!names[@]}"; do
    seconds=\$$((2 * i + 3))
    printf '%-46s %11.2f %10.2f %9.0f\n' "${names[i]}" "$(median_of "$seconds" <<<"$rounds")" \
        "$(median_of "$seconds / \$1" <<<"$rounds")" "$(median_of "\$$((2 * i + 4)) / 1e6" <<<"$rounds")"
done

"$smpsim" "$sqlite" --cpus 1-32 --seed 2 --set run.replications=50 -o long.csv
paste <(column_of throughput sweep.csv) <(column_of throughput_ci95 sweep.csv) <(column_of throughput long.csv) |
    awk 'function most(a, b) { return a > b ? a : b }
        { interval = most(interval, $2 / $1); error = most(error, most($1 / $3 - 1, 1 - $1 / $3)) }
        END { printf "\nThe default sweep: intervals up to %.2f%%, and up to %.2f%% from a ten times longer one\n",
            100 * interval, 100 * error }'

rounds=$(for _ in $(seq $((2 * ROUNDS + 1))); do
    wait_for_two_cores
    echo "$(seconds_on 0 "$smpsim" "$sqlite" --cpus 1-32) $(seconds_on 0,1 "$smpsim" "$sqlite" --cpus 1-32)"
done)
# shellcheck disable=SC2016 # awk's expression
printf 'On two cores it is %.2f times as fast as on one\n' "$(median_of '$1 / $2' <<<"$rounds")"
