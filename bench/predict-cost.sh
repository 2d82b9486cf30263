#!/usr/bin/env bash
# What a default predict costs beside the program itself, and how far its short cuts take it from
# replaying all of its trace, and all of an unthinned one. Each COMMAND is one word, with its arguments inside it.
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

# compare_speedups TRACE [OPTION]...: the mean and the largest size of the differences, in per cent,
# between short.csv and a whole replay of the trace.
compare_speedups() {
    speedups_in "$scratch/short.csv" >"$scratch/short"
    "$smpsim" "$@" --cpus "$(cut -f 1 "$scratch/short" | paste -sd ,)" -o "$scratch/whole.csv" 2>/dev/null
    speedups_in "$scratch/whole.csv" | paste - "$scratch/short" |
        awk '{ off = 100 * ($4 / $2 - 1); off = off < 0 ? -off : off
            sum += off; most = off > most ? off : most } END { printf "%5.1f%% %5.1f%%", sum / NR, most }'
}

compare_with_own_trace() {
    "$smpsim" convert "$scratch/short.json" -o "$scratch/short.csv" 2>/dev/null
    compare_speedups "$scratch/trace"
}

# This takes another run, so a preset keeps the host's changing costs out of it.
compare_with_unthinned() {
    "$smpsim" predict --machine server -o "$scratch/short.csv" -- "$@" >/dev/null 2>&1
    "$smpsim" record --one-cpu --as-cpus 32 -o "$scratch/unthinned" -- "$@" >/dev/null 2>&1
    compare_speedups "$scratch/unthinned" --machine server
}

compare_advice() {
    "$smpsim" convert "$scratch/short.json" --show advice >"$scratch/short.txt" 2>/dev/null
    "$smpsim" advise "$scratch/trace" --cpus 32 --set workload.excerpts=false --set run.replications=2 \
        >"$scratch/whole.txt" 2>/dev/null
    [ "$(first_advice_in "$scratch/short.txt")" = "$(first_advice_in "$scratch/whole.txt")" ] && echo same || echo other
}

printf '%-38s %15s %13s %13s %6s\n' "Medians of ${ROUNDS:=3} rounds" 'CPU time' 'Whole replay' Unthinned First
printf '%-38s %7s %7s %6s %6s %6s %6s %6s\n' Program Seconds '/ own' mean most mean most advice
for line in "${@:2}"; do
    read -ra command <<<"$line"
    rounds=$(for _ in $(seq "$ROUNDS"); do
        echo "$(cost_of taskset -c 0 "${command[@]}")" \
            "$(cost_of "$smpsim" predict -- "${command[@]}")"
    done)
    "$smpsim" predict --keep "$scratch/trace" -o "$scratch/short.json" -- "${command[@]}" >/dev/null 2>&1
    # shellcheck disable=SC2016 # these are awk's expressions
    printf '%-38s %7.1f %7.1f %s %s %6s\n' "${line//bench\//}" "$(median_of '$4' <<<"$rounds")" \
        "$(median_of '$4 / $1' <<<"$rounds")" "$(compare_with_own_trace)" \
        "$(compare_with_unthinned "${command[@]}")" "$(compare_advice)"
done
echo
