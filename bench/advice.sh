#!/usr/bin/env bash
# What advise expects of removing SQLite's memory-statistics lock on two cores, beside what turning
# the statistics off really gains. Each round records, advises and measures in turn.
# Usage: advice.sh SMPSIM SQLITE_QUERIES     Environment: ROUNDS=7
set -euo pipefail
export LC_ALL=C
smpsim=$(realpath "$1") sqlite=$(realpath "$2") bench=$(realpath "$(dirname "$0")")
# shellcheck source=bench/timing.sh
. "$bench/timing.sh"
enter_scratch_folder

# Prints the gain of the first removal in the advice, and its lock.
advised_removal() {
    "$smpsim" advise --cpus 2 "$@" | awk '/upper bound/ && !seen++ { $1 += 0; $2 = $3 = ""; sub(/ # .*/, ""); print }'
}

rounds=$(for _ in $(seq "${ROUNDS:-7}"); do
    wait_for_two_cores
    "$smpsim" record --one-cpu -o trace -- "$sqlite" 2
    echo "$(seconds_on 0,1 "$sqlite" 2) $(seconds_on 0,1 "$sqlite" 2 no-memstatus)" \
        "$(seconds_on 0 "$sqlite" 2) $(seconds_on 0 "$sqlite" 2 no-memstatus) $(advised_removal trace)"
done)
"$smpsim" calibrate -o host.lua 2>/dev/null

printf '\nGain on two cores\n'
# shellcheck disable=SC2016 # these are awk's expressions
{
    printf '%6.2f  measured, with memstatus off (%.2f on one core)\n' \
        "$(median_of '$1 / $2' <<<"$rounds")" "$(median_of '$3 / $4' <<<"$rounds")"
    printf '%6.2f  predicted from a recording on one core, for %s\n' "$(median_of '$5' <<<"$rounds")" \
        "$(awk 'END { $1 = $2 = $3 = $4 = $5 = ""; sub(/^ +/, ""); print }' <<<"$rounds")"
}
advised_removal "$bench/../traces/samples/sqlite.trace.gz" --machine host.lua --set 'locks.*.kind=futex' |
    awk '{ printf "%6.2f  predicted from the sample, with futexes and this host'\''s costs, for %s\n", $1, $2 }'
