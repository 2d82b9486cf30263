#!/usr/bin/env bash
# What a default predict costs beside the program itself, and how far its short cuts take it from
# replaying the whole trace. Each COMMAND is one word, with its arguments inside it.
# Usage: predict-cost.sh SMPSIM COMMAND...     Environment: ROUNDS=3
set -euo pipefail
export LC_ALL=C
smpsim=$(realpath "$1")
# shellcheck source=bench/timing.sh
. "$(dirname "$0")/timing.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

first_advice_in() {
    grep -m 1 -o -e '--set .*' "$1" || true
}

speedups_in() {
    paste <(column_of cpus "$1") <(column_of speedup "$1") | uniq
}

# The mean and the largest size of the differences, in per cent.
compare_speedups() {
    "$smpsim" convert "$scratch/short.json" -o "$scratch/short.csv" 2>/dev/null
    speedups_in "$scratch/short.csv" >"$scratch/short"
    "$smpsim" "$scratch/trace" --cpus "$(cut -f 1 "$scratch/short" | paste -sd ,)" \
        --set run.precision=0.015 --set run.max_replications=40 -o "$scratch/whole.csv" 2>/dev/null
    speedups_in "$scratch/whole.csv" | paste - "$scratch/short" |
        awk '{ off = 100 * ($4 / $2 - 1); off = off < 0 ? -off : off
            sum += off; most = off > most ? off : most } END { printf "%5.1f%% %7.1f%%", sum / NR, most }'
}

compare_advice() {
    "$smpsim" convert "$scratch/short.json" --show advice >"$scratch/short.txt" 2>/dev/null
    "$smpsim" advise "$scratch/trace" --cpus 32 --set workload.excerpts=false --set run.replications=2 \
        >"$scratch/whole.txt" 2>/dev/null
    [ "$(first_advice_in "$scratch/short.txt")" = "$(first_advice_in "$scratch/whole.txt")" ] && echo same || echo other
}

printf '%-38s %15s %22s %6s\n' "Medians of ${ROUNDS:=3} rounds" 'CPU time' 'Speed-ups differ by' First
printf '%-38s %7s %7s %13s %8s %6s\n' Program Seconds '/ own' mean most advice
for line in "${@:2}"; do
    read -ra command <<<"$line"
    rounds=$(for _ in $(seq "$ROUNDS"); do
        echo "$(cost_of taskset -c 0 "${command[@]}")" \
            "$(cost_of "$smpsim" predict -- "${command[@]}")"
    done)
    "$smpsim" predict --keep "$scratch/trace" -o "$scratch/short.json" -- "${command[@]}" >/dev/null 2>&1
    # shellcheck disable=SC2016 # these are awk's expressions
    printf '%-38s %7.1f %7.1f %22s %6s\n' "${line//bench\//}" "$(median_of '$4' <<<"$rounds")" \
        "$(median_of '$4 / $1' <<<"$rounds")" "$(compare_speedups)" "$(compare_advice)"
done
echo
