#!/usr/bin/env bash
# For real programs: records on one core, predicts the speed-up on two, and measures it. Each round
# does all three in turn, and the table gives medians, so that a noisy host affects them alike.
# Needs two cores, pigz, xz, git, sysbench, Go, a JDK, esbuild and wrk.
# Usage: predictions.sh SMPSIM BENCH_FOLDER     Environment: ROUNDS=7, ONLY=PATTERN
set -euo pipefail
for tool in pigz xz git sysbench go javac esbuild wrk; do
    command -v $tool >/dev/null || { echo "This needs $tool." >&2; exit 2; }
done
export LC_ALL=C
smpsim=$(realpath "$1") sqlite=$(realpath "$2/sqlite_queries")
here=$(dirname "$(realpath "$0")")
# shellcheck source=bench/timing.sh
. "$here/timing.sh"
enter_scratch_folder

cp -rL /usr/include text
git -C text init -q
git -C text add .
tar -cf whole.tar --exclude=.git text
head -c 24M whole.tar >input
go build "$here/server.go"
javac -d . "$here/Stream.java"
for copy in $(seq 150); do cat "$here"/../report/html/*.js >"page$copy.js"; done

# Prints the predicted speed-up, and the lock that is waited for most.
predict() {
    "$smpsim" predict --cpus 1,2 -o results.csv -- "$@" >/dev/null 2>warnings || [ $? -eq 1 ]
    awk -F, '$2 == 2 { print $9, $16; exit }' results.csv
}

# Runs a command that starts the server, and loads that until it ends.
with_load() {
    (
        until : 2>/dev/null </dev/tcp/127.0.0.1/18931; do sleep 0.005; done
        exec wrk -t1 -c64 -d60s http://127.0.0.1:18931/ >/dev/null
    ) &
    "$@"
    kill $!
}

row() {
    # shellcheck disable=SC2053 # a pattern
    [[ $1 == ${ONLY:-*} ]] || return 0
    local rounds
    rounds=$(for _ in $(seq "${ROUNDS:-7}"); do
        wait_for_two_cores
        echo "$(${around:-} seconds_on 0 "${@:2}") $(${around:-} seconds_on 0,1 "${@:2}")" \
            "$(${around:-} predict "${@:2}")"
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
row gofmt gofmt -l "$(go env GOROOT)"/src/{net,crypto}/
row esbuild esbuild --minify --log-level=error --outdir=small page*.js
row javac javac -d classes "$here/Stream.java" "$here/../tests/programs/Shapes.java"
row "A parallel Java stream" java Stream
around=with_load row "A Go HTTP server" ./server 18931 6000
