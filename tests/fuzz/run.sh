#!/bin/sh
# Runs one fuzzer from seeds made of the project's own files. What it finds, and its corpus, stay in
# fuzz-NAME/ under the current folder.
# Usage: run.sh SMPSIM NAME SECONDS
set -eu
smpsim=$(realpath "$1") name=$2 seconds=$3
source=$(realpath "$(dirname "$0")/../..")
fixtures=$source/tests/fixtures
program=$PWD/tests/fuzz/$name
mkdir -p "fuzz-$name/corpus"
cd "fuzz-$name/corpus"

# A binary trace's one block, unpacked, behind a byte for its kind. gzip takes zlib's data, and
# complains only of the trailer.
records_of() {
    printf %s "$1"
    { printf '\037\213\010\0\0\0\0\0\0\0'; tail -c +27 "$2"; } | gzip -d 2>/dev/null || true
}

case $name in
text_trace)
    cp "$fixtures"/*.trace "$fixtures"/*.bin "$source/traces/samples/nested.trace" .
    gzip <nested.trace >nested.gz
    ;;
binary_trace)
    records_of 0 "$fixtures/recorded-v1.bin" >locks
    records_of 0 "$fixtures/recorded-v2.bin" >options
    records_of 1 "$fixtures/instructions-v1.bin" >instructions
    ;;
results)
    cp "$fixtures/results-v1.json" .
    for command in advise analyze explain; do
        "$smpsim" $command "$fixtures/results-v1.lua" --cpus 2 -o $command.json
    done
    "$smpsim" "$fixtures/results-v1.lua" --shard 1/1 -o shard.json
    ;;
lock_stat)
    program=${program%/*}/results
    cp "$fixtures/lock_stat-0.3.txt" "$fixtures/perf-lock.txt" "$fixtures/mutrace.txt" .
    "$smpsim" convert lock_stat-0.3.txt -o newer.lock_stat
    ;;
kallsyms)
    printf 'ffffffff81000000 T _stext\nffffffffc0001000 t open\t[9p]\n' >symbols
    ;;
run_ahead)
    dd if="$smpsim" bs=256 skip=1024 count=200 2>/dev/null | split -b 256 - code
    ;;
go_table)
    echo 'package main; func main() {}' >../empty.go
    go build -ldflags='-s -w' -o empty ../empty.go
    longest=2000000
    ;;
scenario)
    cp "$source"/scenarios/*.lua .
    { printf -- '--cpus 1-3,8\n--set locks["a"].kind=mcs\n--set workload[1].threads=2\n--set run.interval=1ms\n'
        echo 'return { workload = { { transaction = hold("a", exp("1us")) } } }'; } >options
    ;;
esac
cd ..
exec "$program" corpus -max_total_time="$seconds" -max_len="${longest:-8192}" -timeout=60 -rss_limit_mb=3000 -print_final_stats=1
