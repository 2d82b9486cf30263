#!/usr/bin/env bash
# Acquisitions simulated per CPU second, by smpsim and by SystemC, on the same model. The two take
# turns, so that a noisy host slows both alike. smpsim is timed as a whole process, with its start,
# its statistics and its output; SystemC only for its simulation.
# Usage: speed.sh SMPSIM SYSTEMC_LOCK     Environment: CPUS="4 32", ROUNDS=9
set -euo pipefail
export LC_ALL=C SYSTEMC_DISABLE_COPYRIGHT_MESSAGE=1
smpsim=$1 systemc=$2
scenario=$(dirname "$0")/closed-lock.lua
# shellcheck source=bench/median.sh
. "$(dirname "$0")/median.sh"

# Each of these two prints a rate and a mean wait.
run_smpsim() {
    local TIMEFORMAT='%U %S'
    { time "$smpsim" "$scenario" --cpus "$1" --jobs 1 --set run.transactions=10000000 --format csv; } 2>&1 |
        awk -F '[, ]' 'NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i }
            NR == 2 { count = $column["acquisitions"]; wait = $column["wait_total"] }
            NR == 3 { print count / ($1 + $2), wait / count }'
}

run_systemc() {
    "$systemc" "$1" 1000000 | awk -F '[= ]' '/^acquisitions_per_second/ { print $2, $4 }'
}

echo "Million acquisitions per CPU second, and mean waits; medians of ${ROUNDS:=9} rounds"
printf '%5s %8s %8s %6s %12s %13s\n' CPUs smpsim SystemC Ratio 'smpsim wait' 'SystemC wait'
for cpus in ${CPUS:-4 32 256 1024}; do
    rounds=$(for _ in $(seq "$ROUNDS"); do echo "$(run_smpsim "$cpus") $(run_systemc "$cpus")"; done)
    figures=()
    # shellcheck disable=SC2016 # these are awk's expressions
    for expression in '$1 / 1e6' '$3 / 1e6' '$1 / $3' '$2' '$4'; do
        figures+=("$(median_of "$expression" <<<"$rounds")")
    done
    printf '%5d %8.1f %8.2f %6.1f %12.1f %13.1f\n' "$cpus" "${figures[@]}"
done
