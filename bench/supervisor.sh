#!/usr/bin/env bash
# What supervising costs, and Go's ways of sharing data beside their times on a Graviton2.
# Needs Go, a JDK and GNU time. docs/accuracy.md says what the folder must hold.
# Usage: supervisor.sh SMPSIM [DATA_FOLDER]
set -euo pipefail
export LC_ALL=C
smpsim=$(realpath "$1") here=$(dirname "$(realpath "$0")")
data=${2:+$(realpath "$2")}
# shellcheck source=bench/timing.sh
. "$here/timing.sh"
enter_scratch_folder
go build "$here/shared_data.go"
javac -d . "$here/Stream.java"

# The cost of starting, which is mostly that of calibrating, is left out.
cost() {
    local start alone supervised
    read -r start _ < <(cost_of "$smpsim" record --supervise -o trace -- true)
    read -r alone _ < <(cost_of "${@:2}")
    read -r supervised _ < <(cost_of "$smpsim" record --supervise --as-cpus 32 -o trace -- "${@:2}")
    awk -v name="$1" "BEGIN { printf \"%-40s %6.2f s %6.1f times\n\", name, $alone, ($supervised - $start) / $alone }"
}

printf '%-40s %8s %12s\n' "CPU time" Alone Supervised
cost "Go, which computes" ./shared_data striped 150000000
cost "Java, which computes" java Stream 16000000
cost "The same, for a moment" java Stream
cost "gofmt" gofmt -l "$(go env GOROOT)/src/net/"
cost "find, which only makes system calls" find /usr/share -size +1G

curve() {
    "$smpsim" predict --machine graviton2 --cpus 1,2,4,8,16,32,64 -o results.csv -- ./shared_data "$2" "$3" 2>warnings
    printf '%-20s' "$1"
    paste <(awk -F, -v id="$1" '$1 == id { first = first ? first : $3; print first / $3 }' "$data/go.csv") \
        <(paste <(column_of cpus results.csv) <(column_of speedup results.csv) | uniq | cut -f 2) |
        awk 'NR > 1 { printf " %5.2f /%6.2f", $1, $2 } END { print "" }'
}

[ -n "$data" ] || exit 0
printf '\nSpeed-up on 2, 4, 8, 16, 32 and 64 CPUs: measured / predicted\n'
curve go-atomic atomic 400000000
curve go-striped-counter striped 150000000
curve go-syncmap-100 reads 60000000
curve go-syncmap-75 mixed 10000000
curve go-chan chan 10000000
