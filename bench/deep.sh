#!/usr/bin/env bash
# For programs whose sharing pthreads never hears of: predicts the speed-up from one core to two, from
# a plain run and with --deep --rerun, and measures it. A host may move the cores nearer and farther at
# any time, so there is a probe on each side of a run, and a round counts only if they agree. It is
# then predicted with the probe's costs. Needs two cores.
# Usage: deep.sh SMPSIM SHARING SQLITE_QUERIES     Environment: ROUNDS=3, ONLY=PATTERN
set -euo pipefail
export LC_ALL=C
smpsim=$(realpath "$1") sharing=$(realpath "$2") sqlite=$(realpath "$3")
# shellcheck source=bench/timing.sh
. "$(dirname "$0")/timing.sh"
enter_scratch_folder

# probe FILE: writes a machine file, and prints its transfer time.
probe() {
    "$smpsim" calibrate --rounds 1 -o "$1" 2>/dev/null
    grep -Po '^ *line_transfer = "\K[0-9.]+' "$1"
}

predicted_from() {
    "$smpsim" "$1" --machine machine.lua --cpus 1,2 -o results.csv >/dev/null 2>warnings
    column_of speedup results.csv | tail -n 1
}

# Prints the measured speed-up and the two predicted ones, unless the probes disagree.
round() {
    local alone before together after
    alone=$(seconds_on 0 "$@")
    before=$(probe machine.lua)
    together=$(seconds_on 0,1 "$@")
    after=$(probe later.lua)
    awk "BEGIN { exit !($before < 1.3 * $after && $after < 1.3 * $before) }" || return 0
    echo "$(awk "BEGIN { print $alone / $together }") $(predicted_from plain) $(predicted_from deep)"
}

# The time on one CPU that is estimated without --rerun, over the least of three real ones. A program
# that marks its transactions is not replayed as a whole, and gets a dash.
time_ratio() {
    local least
    least=$(for _ in 1 2 3; do seconds_on 0 "$@"; done | sort -g | head -n 1)
    "$smpsim" estimated --cpus 1 -o results.csv >/dev/null 2>warnings
    if "$smpsim" convert estimated --format text | grep -x commit >/dev/null; then
        echo -
    else
        awk "BEGIN { printf \"%.2f\", 1 / $(column_of throughput results.csv | head -n 1) / $least }"
    fi
}

# median_round COLUMN: the measured and predicted speed-ups of the round with the median error. The
# error's size is added to the file errors-COLUMN.
median_round() {
    awk -v column="$1" '{ print $column / $1 - 1, $1, $column }' rounds | sort -g |
        awk -v errors="errors-$1" '{ line[NR] = $0 }
        END { split(line[int((NR + 1) / 2)], median)
            printf "%8.2f %9.2f %+5.0f%%", median[2], median[3], 100 * median[1]
            print (median[1] < 0 ? -median[1] : median[1]) >>errors }'
}

row() {
    # shellcheck disable=SC2053 # a pattern
    [[ $1 == ${ONLY:-*} ]] || return 0
    "$smpsim" record --deep -o estimated -- "${@:2}" >/dev/null 2>warnings
    "$smpsim" record --one-cpu -o plain -- "${@:2}" >/dev/null 2>warnings
    "$smpsim" record --deep --rerun -o deep -- "${@:2}" >/dev/null 2>warnings
    : >rounds
    for _ in $(seq $((4 * ${ROUNDS:-3}))); do
        [ "$(wc -l <rounds)" -ge "${ROUNDS:-3}" ] || round "${@:2}" >>rounds
    done
    [ -s rounds ] || { echo "$1: the probes never agreed" && return; }
    printf '%-24s %s  %s %5s\n' "$1" "$(median_round 2)" "$(median_round 3)" "$(time_ratio "${@:2}")"
}

printf '%-24s %8s %9s %6s  %8s %9s %6s %5s\n' "Speed-up on two cores" Measured Plain Error \
    Measured --deep Error Time
row "Atomic counter" "$sharing" counter 2 8000000 40
row "Atomic counter, rarely" "$sharing" counter 2 1000000 400
row "A counter each" "$sharing" own_counter 2 8000000 40
row "False sharing" "$sharing" neighbours 2 8000000 40
row "Padded" "$sharing" padded 2 8000000 40
row "Pin count" "$sharing" pin 2 2000000 100 100
row "Spin lock" "$sharing" spin 2 2000000 100 100
row "Yielding lock" "$sharing" yield 2 400000 500 500
row "Futex lock" "$sharing" futex 2 2000000 150 50
row "Reader-writer word" "$sharing" readers 2 2000000 100 100
row "random()" "$sharing" random_number 2 4000000 100
row "malloc(), an arena each" "$sharing" allocation 2 4000000 100
MALLOC_ARENA_MAX=1 row "malloc(), one arena" "$sharing" allocation 2 4000000 100
row "SQLite, memstatus on" "$sqlite" 2
# shellcheck disable=SC2016 # an expression of awk's
printf 'Median size of the error: %.0f%% from a plain run, and %.0f%% with --deep\n' \
    "$(median_of '100 * $1' <errors-2)" "$(median_of '100 * $1' <errors-3)"
