#!/usr/bin/env bash
# Compares smpsim with measurements of real locks. docs/accuracy.md says where the data is from.
# An error is in throughput: simulated / measured - 1. Any options are passed on to smpsim.
# Usage: accuracy.sh SMPSIM DATA_FOLDER [OPTION]...
set -euo pipefail
export LC_ALL=C
smpsim=$1 data=${2:-} here=$(dirname "$0")
if [ ! -f "$data/lockhammer.csv" ]; then
    echo "Name the folder of lockhammer.csv, graviton2.csv and rwlock.csv: make accuracy DATA=..." >&2
    exit 2
fi
options=("${@:3}")

# simulate MACHINE KIND OPS CPUS [OPTION]...: prints each run's threads and ns per acquisition.
simulate() {
    "$smpsim" "$here/lock-loop.lua" --machine "$1" --set "locks.lock.kind=$2" --cpus "$4" \
        --set "workload.transaction={ $3 }" --format csv "${@:5}" "${options[@]}" \
        2> >(grep -v '^warning: ' >&2) |
        awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i }
            NR > 1 { print $column["threads"], 1e9 / $column["throughput"] }'
}

# lockhammer_errors HOST MACHINE CPUS LOCK KIND: prints the size of the error for each measured row.
lockhammer_errors() {
    local rows
    rows=$(grep "^$1,$4," "$data/lockhammer.csv")
    cut -d, -f4,5 <<<"$rows" | sort -u | while IFS=, read -r critical parallel; do
        simulate "$2" "$5" "hold('lock', $critical), work($parallel)" "1-$3" |
            awk -F '[ ,]' -v critical="$critical" -v parallel="$parallel" '
                NR == FNR { simulated[$1] = $2; next }
                $4 == critical && $5 == parallel { error = $6 / simulated[$3] - 1
                    print error < 0 ? -error : error }' - <(echo "$rows")
    done
}

summarize() {
    sort -g | awk -v machine="$1" -v kind="$2" '{ error[NR] = 100 * $1 }
        END { printf "%-8s %-7s %5d %6.1f%% %6.1f%%\n", machine, kind, NR,
              error[int((NR + 1) / 2)], error[int(NR * 0.9 + 0.5)] }'
}

echo "lockhammer: the size of the error"
printf '%-8s %-7s %5s %7s %7s\n' Machine Kind Rows Median 90th
for host in x86-2:x86-48:48 x86-3:x86-88:88; do
    IFS=: read -r name machine cpus <<<"$host"
    all=
    for lock in swap_mutex:tas ticket_spinlock:ticket queued_spinlock:mcs; do
        errors=$(lockhammer_errors "$name" "$machine" "$cpus" "${lock%:*}" "${lock#*:}")
        summarize "$machine" "${lock#*:}" <<<"$errors"
        all+=${all:+$'\n'}$errors
    done
    summarize "$machine" all <<<"$all"
done

# compare FILE LOCK KIND [FILTER]: sets simulate's output beside the file's last column.
compare() {
    while read -r threads simulated; do
        grep "^$2,$threads,${4:-}" "$data/$1" | awk -F, -v kind="$3" -v simulated="$simulated" '
            { printf "%-13s %-10s %7d %9.0f %9.0f %+5.0f%%\n", $1, kind, $2, $NF, simulated,
              100 * ($NF / simulated - 1) }'
    done
}

heading() {
    printf '\n%s\n%-13s %-10s %7s %9s %9s %6s\n' "$1" Lock Kind Threads Measured Simulated Error
}

heading "Graviton2: ns per acquisition"
for lock in mutex_add:futex mutex3:futex pure_spin:ttas ticket_spin:ticket queued_fifo:suspend; do
    {
        simulate graviton2 "${lock#*:}" "hold('lock', 1)" 2,4,8,16
        simulate graviton2 "${lock#*:}" "hold('lock', 1)" 16 --set workload.threads=17 \
            --set run.warmup=50000 --set run.transactions=200000
    } | compare graviton2.csv "${lock%:*}" "${lock#*:}"
done

heading "Readers alone: ns per operation"
for lock in folly_rwspin:rwspin pthrd_rwlock:rwsuspend; do
    machine=$here/xeon-e5-2660.lua
    {
        simulate "$machine" "${lock#*:}" "hold_shared('lock', 0)" 1,2,4,8,16,32
        simulate "$machine" "${lock#*:}" "hold_shared('lock', 0)" 32 --set workload.threads=64
    } | compare rwlock.csv "${lock%:*}" "${lock#*:}" 0,
done
