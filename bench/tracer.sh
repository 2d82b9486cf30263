#!/usr/bin/env bash
# The speed of both valgrind tracers on SQLite, and how well the I/O delay keeps a 1 ms ticker's pace.
# Usage: tracer.sh SMPSIM SQLITE_QUERIES SUBJECT
set -euo pipefail
export LC_ALL=C
smpsim=$(realpath "$1") sqlite=$(realpath "$2") subject=$(realpath "$3")
# shellcheck source=bench/timing.sh
. "$(dirname "$0")/timing.sh"
enter_scratch_folder
trace=("$smpsim" record --instructions -o trace)

costs="$(cost_of "${trace[@]}" -- "$sqlite" 2) $(cost_of "$smpsim" analyze trace --cpus 2 -o steps.csv)"
echo "$costs $(column_of elapsed steps.csv | head -n 1) $(wc -c <trace)" | awk '{
    printf "\nTracing SQLite: %.2g instructions, at %.0f million a second, in %.0f MB\n", $7, $7 / $2 / 1e6, $3 / 1e6
    printf "Its trace: %.2f bytes an instruction, read at %.0f million instructions a second\n", $8 / $7, $7 / $4 / 1e6 }'

costs="$(cost_of "$smpsim" record --deep -o deep -- "$sqlite" 2) $(cost_of "$smpsim" predict --deep --rerun -- "$sqlite" 2)"
echo "$costs $(column_of elapsed steps.csv | head -n 1)" | awk '{
    printf "With --deep: %.0f million a second; a whole prediction takes %.0f s and %.0f MB\n", $7 / $2 / 1e6, $5, $6 / 1e6 }'

rounds=$(for _ in $(seq 5); do
    echo "$(taskset -c 0 "$subject" ticks 0) $("${trace[@]}" -- "$subject" ticks 0 2>/dev/null)" \
        "$("${trace[@]}" --no-io-delay -- "$subject" ticks 0 2>/dev/null)"
done)
# shellcheck disable=SC2016 # these are awk's expressions
printf 'Ticks for the same work, over native: %.2f with the I/O delay, and %.0f without\n' \
    "$(median_of '$2 / $1' <<<"$rounds")" "$(median_of '$3 / $1' <<<"$rounds")"
