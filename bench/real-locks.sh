#!/usr/bin/env bash
# Real kinds of lock on a machine with costs, beside SystemC's ideal lock; and then each kind's cost
# on a very large machine. They take turns, so that a noisy host slows all alike.
# Usage: real-locks.sh SMPSIM BENCH_FOLDER     Environment: ROUNDS=5
set -euo pipefail
export LC_ALL=C SYSTEMC_DISABLE_COPYRIGHT_MESSAGE=1
smpsim=$(realpath "$1") peers=$(realpath "$2") bench=$(realpath "$(dirname "$0")")
# shellcheck source=bench/timing.sh
. "$bench/timing.sh"
enter_scratch_folder

# rate_of KIND CPUS ACQUISITIONS: for each CPU second.
rate_of() {
    cost_of "$smpsim" "$bench/real-lock.lua" --cpus "$2" --jobs 1 --set "locks.lock.kind=$1" \
        --set "run.transactions=$3" | awk -v count="$3" '{ print count / $1 }'
}

rate_of_systemc() {
    "$peers/systemc_lock" "$1" 1500000 2>/dev/null | awk -F '[= ]' '/^acquisitions_per_second/ { print $2 }'
}

# shellcheck disable=SC2016 # these are awk's expressions
compare_with_systemc() {
    local rounds ratio
    rounds=$(for _ in $(seq "$ROUNDS"); do echo "$(rate_of "$1" "$2" 3000000) $(rate_of_systemc "$2")"; done)
    ratio=$(median_of '$1 / $2' <<<"$rounds" | tee -a ratios)
    printf '%-9s %5d %9.1f %9.1f\n' "$1" "$2" "$(median_of '$1 / 1e6' <<<"$rounds")" "$ratio"
}

echo "Million acquisitions per CPU second on x86-88. Medians of ${ROUNDS:=5} rounds"
printf '%-9s %5s %9s %9s\n' Kind CPUs smpsim '/ SystemC'
for kind in mcs ticket ttas futex; do
    compare_with_systemc "$kind" 32
    compare_with_systemc "$kind" 256
done
awk '{ sum += log($1) } END { printf "Geometric mean: %.1f\n", exp(sum / NR) }' ratios

printf '\nThe cost of an acquisition on 4,096 CPUs, over that on 410\n'
for kind in spin suspend hybrid tas ttas ticket mcs cna futex heir adaptive rwspin rwsuspend rwlock rwsem pi; do
    rounds=$(for _ in 1 2 3; do echo "$(rate_of "$kind" 410 1000000) $(rate_of "$kind" 4096 1000000)"; done)
    # shellcheck disable=SC2016 # awk's expression
    printf '%-9s %5.1f\n' "$kind" "$(median_of '$1 / $2' <<<"$rounds")"
done
echo
