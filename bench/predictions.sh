#!/usr/bin/env bash
# For real programs: records on one core, predicts the speed-up on two, and measures it. Each round
# does all three in turn, and the table gives medians, so that a noisy host affects them alike.
# Needs two cores, pigz, xz, git and sysbench.
# Usage: predictions.sh SMPSIM BENCH_FOLDER     Environment: ROUNDS=7, ONLY=PATTERN
set -euo pipefail
for tool in pigz xz git sysbench; do
    command -v $tool >/dev/null || { echo "This needs $tool." >&2; exit 2; }
done
export LC_ALL=C
smpsim=$(realpath "$1") sqlite=$(realpath "$2/sqlite_queries")
# shellcheck source=bench/timing.sh
. "$(dirname "$0")/timing.sh"
enter_scratch_folder

cp -rL /usr/include text
git -C text init -q
git -C text add .
tar -cf whole.tar --exclude=.git text
head -c 24M whole.tar >input

# Prints the predicted speed-up, and the lock that is waited for most.
predict() {
    "$smpsim" predict --cpus 1,2 -o results.csv -- "$@" >/dev/null 2>warnings || [ $? -eq 1 ]
    awk -F, '$2 == 2 { print $9, $16; exit }' results.csv
}

row() {
    # shellcheck disable=SC2053 # a pattern
    [[ $1 == ${ONLY:-*} ]] || return 0
    local rounds
    rounds=$(for _ in $(seq "${ROUNDS:-7}"); do
        wait_for_two_cores
        echo "$(seconds_on 0 "${@:2}") $(seconds_on 0,1 "${@:2}") $(predict "${@:2}")"
    done)
    # shellcheck disable=SC2016 # these are awk's expressions
    awk -v name="$1" -v measured="$(median_of '$1 / $2' <<<"$rounds")" \
        -v predicted="$(median_of '$3' <<<"$rounds")" '
        END { $1 = $2 = $3 = ""; gsub(/^ +|"/, "")
            printf "%-24s %8.2f %9.2f %+5.0f%%  %s\n", name, measured, predicted,
                100 * (predicted / measured - 1), $0 }' <<<"$rounds"
}

printf '%-24s %8s %9s %6s  %s\n' "Speed-up on two cores" Measured Predicted Error "Most waited-for lock"
row pigz pigz -p4 -c input
row xz xz -T4 -1 --block-size=1MiB -c input
row "git grep" git -C text grep --threads=4 -E 'mutex_[a-z]+lock|[0-9]{12}'
row "SQLite, memstatus on" "$sqlite" 2
row "SQLite, memstatus off" "$sqlite" 2 no-memstatus
row "SQLite, one connection" "$sqlite" 2 shared
for count in 1 4096; do
    row "sysbench, mutex-num=$count" sysbench mutex --threads=2 --mutex-num=$count \
        --mutex-locks=500000 --mutex-loops=200 run
done
