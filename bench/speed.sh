#!/usr/bin/env bash
# Acquisitions simulated per CPU second, by smpsim and by its peers, on the same model. They take
# turns, so that a noisy host slows all alike. smpsim is timed as a whole process, with its start,
# its statistics and its output; the peers only for their simulations.
# Usage: speed.sh SMPSIM BENCH_FOLDER     Environment: CPUS="4 32", ROUNDS=9
set -euo pipefail
export LC_ALL=C SYSTEMC_DISABLE_COPYRIGHT_MESSAGE=1
smpsim=$(realpath "$1") peers=$(realpath "$2") bench=$(realpath "$(dirname "$0")")
# shellcheck source=bench/timing.sh
. "$bench/timing.sh"
enter_scratch_folder

# Each of these two prints a rate and a mean wait.
run_smpsim() {
    local cost
    cost=$(cost_of "$smpsim" "$bench/$1" --cpus "$2" --jobs 1 --set run.transactions=10000000 "${@:3}" -o run.csv)
    paste <(column_of acquisitions run.csv) <(column_of wait_total run.csv) |
        awk -v seconds="${cost%% *}" '{ count += $1; wait += $2 } END { print count / seconds, wait / count }'
}

run_peer() {
    "$peers/$1" "$2" "$3" 2>/dev/null | awk -F '[= ]' '/^acquisitions_per_second/ { print $2, $4 }'
}

echo "Million acquisitions per CPU second; ratios to SystemC; mean waits. Medians of ${ROUNDS:=9} rounds"
printf '%5s %7s %7s %7s %9s | %6s %6s %6s %9s | %6s %7s\n' CPUs smpsim SystemC SimGrid 'Bare loop' \
    smpsim Nested Convoy 'Bare loop' smpsim SystemC
for cpus in ${CPUS:-4 32 256 1024}; do
    rounds=$(for _ in $(seq "$ROUNDS"); do
        echo "$(run_smpsim closed-lock.lua "$cpus") $(run_peer systemc_lock "$cpus" 1500000)" \
            "$(run_smpsim nested-lock.lua "$cpus") $(run_peer simgrid_lock "$cpus" 30000)" \
            "$(run_peer bare_loop "$cpus" 5000000)" \
            "$(run_smpsim nested-lock.lua "$cpus" --set 'locks.*.preempt=false')"
    done)
    figures=()
    # shellcheck disable=SC2016 # these are awk's expressions
    for expression in '$1 / 1e6' '$3 / 1e6' '$7 / 1e6' '$9 / 1e6' '$1 / $3' '$11 / $3' '$5 / $3' '$9 / $3' '$2' '$4'; do
        figures+=("$(median_of "$expression" <<<"$rounds")")
    done
    printf '%5d %7.1f %7.2f %7.2f %9.1f | %6.1f %6.1f %6.1f %9.1f | %6.1f %7.1f\n' "$cpus" "${figures[@]}"
done
