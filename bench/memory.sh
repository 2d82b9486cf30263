#!/usr/bin/env bash
# Compares the model of memory with published curves. docs/memory.md says where they are from.
# Where counters measured one core's traffic, the bandwidth is the machine's known one. Elsewhere it
# is fitted, as the curve's own highest point in one domain, so those rows test only the shape.
# Then it records two loops here, and replays them as the machine that measured ones like them.
# Usage: memory.sh SMPSIM DATA_FOLDER SWEEPS
set -euo pipefail
export LC_ALL=C
smpsim=$1 data=${2:-}/memory.csv sweeps=${3:-} here=$(dirname "$0")
if [ ! -f "$data" ]; then
    echo "Name the folder of memory.csv: make memory DATA=..." >&2
    exit 2
fi
XEON_8360Y_DOMAIN_GB_S=76.15

# speedups ID: prints each measured point's threads and speed-up.
speedups() {
    awk -F, -v id="$1" '$1 == id { rate = $4 == "s" ? 1 / $3 : $3; if ($2 == 1) one = rate
        print $2, rate / one }' "$data"
}

# load_of ID CORES: prints the share of a domain's bandwidth that one core takes.
load_of() {
    if [[ $1 == *-time ]]; then
        awk -F, -v id="${1%-time}-dram" -v all=$XEON_8360Y_DOMAIN_GB_S \
            '$1 == id && $2 == 1 { print $3 / all }' "$data"
    else
        speedups "$1" | awk -v cores="$2" '$1 <= cores && $2 > most { most = $2 } END { print 1 / most }'
    fi
}

errors_of() {
    local cores bytes
    case $1 in
        bdw2697cod-*) cores=9 ;;
        icx8360y-*) cores=18 ;;
        *) cores=$(speedups "$1" | tail -1 | cut -d' ' -f1) ;;
    esac
    bytes=$(awk -v load="$(load_of "$1" "$cores")" 'BEGIN { printf "%.0f", 1e6 * load }')
    "$smpsim" "$here/memory-loop.lua" --cpus "$(speedups "$1" | cut -d' ' -f1 | paste -sd,)" \
        --set "machine.cores=$cores" --format csv \
        --set "workload.transaction={ work('1ms', $bytes), barrier('step') }" |
        awk -F '[ ,]' 'NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i }
            NR == FNR { simulated[$column["cpus"]] = $column["speedup"]; next }
            $1 > 1 { error = simulated[$1] / $2 - 1; print error < 0 ? -error : error }' \
            - <(speedups "$1")
}

printf '%-24s %6s %6s\n' Curve Mean Worst
tail -n +2 "$data" | cut -d, -f1 | uniq | grep -v -- '-dram$' | while read -r id; do
    errors_of "$id" | awk -v id="$id" '{ sum += $1; if ($1 > most) most = $1 }
        END { printf "%-24s %5.1f%% %5.1f%%\n", id, 100 * sum / NR, 100 * most }'
done | awk '{ print; sum += $2 } END { printf "%-24s %5.1f%%\n", "All", sum / NR }'

# replay TRACE OPTION...: prints the traffic on one CPU, and then the speed-ups.
replay() {
    "$smpsim" "$@" --cpus 1,2,3,6,9,18 --machine x86-88 --set machine.smt=1 --set machine.cores=18 \
        --format json 2>/dev/null | tr -d , |
        awk '$1 == "\"memory_traffic\":" && !traffic { traffic = $2 }
            $1 == "\"speedup\":" { row = row sprintf(" %5.1f", $2) } END { print traffic row }'
}

# recorded LOOP ID DOMAINS GB_S: the last is what one core of the measured machine read.
recorded() {
    local trace traffic row domains=(--set "machine.memory_domains=$3")
    trace=$(mktemp)
    "$smpsim" record --one-cpu -o "$trace" -- "$sweeps" "$1" 18 200 >/dev/null
    read -r traffic row < <(replay "$trace" "${domains[@]}")
    printf '\n%s, which reads %.1f GB/s on one CPU here, on 1, 2, 3, 6, 9 and 18 CPUs\n' "$1" "${traffic}e-9"
    printf '%-28s   %s\n' "As recorded" "$row"
    read -r _ row < <(replay "$trace" "${domains[@]}" \
        --set "machine.core_speed=$(awk -v here="$traffic" -v there="$4" 'BEGIN { print 1e9 * there / here }')")
    printf '%-28s   %s\n' "With core_speed to match" "$row"
    speedups "$2" | awk -v id="$2" '$1 ~ /^(1|2|3|6|9|18)$/ { row = row sprintf(" %5.1f", $2) }
        END { printf "%-28s%s\n", id, row }'
    rm "$trace"
}

# A point of the stencil reads 16 bytes. A row of the matrix reads 100, for 14 operations.
recorded stencil bdw2697cod-7pt 2 4.86
recorded sparse bdw2697-Anderson-16.5 1 7.54
