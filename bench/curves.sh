#!/usr/bin/env bash
# Sets predictions beside other people's measurements on large machines. docs/accuracy.md says what
# the folder must hold, and what was fitted.
# Needs lbzip2, pigz, liblmdb-dev, librocksdb-dev and rocksdb-tools.
# Usage: curves.sh SMPSIM DATA_FOLDER     Environment: ROUNDS=3
set -euo pipefail
export LC_ALL=C
if [ ! -f "${2:-}/curves.csv" ]; then
    echo "Name the folder of curves.csv and drivers/: make curves DATA=..." >&2
    exit 2
fi
smpsim=$(realpath "$1") data=$(realpath "$2") here=$(dirname "$(realpath "$0")")
# shellcheck source=bench/timing.sh
. "$here/timing.sh"
enter_scratch_folder

build() {
    "$1" -O2 -g -pthread -I"$here/../capture" "${@:2}"
}

build cc "$data/drivers/lmdb_read.c" -o lmdb_read -llmdb
build cc -c "$data/drivers/rocksdb_read.c"
build cc "$data/drivers/one_mutex.c" -o one_mutex
build c++ rocksdb_read.o -o rocksdb_lru -lrocksdb
build c++ -std=c++17 rocksdb_read.o "$data/drivers/hyper_clock.cc" -o rocksdb_clock -lrocksdb
mkdir lmdb
./lmdb_read lmdb 1000000 1 0
db_bench -db=rocksdb -benchmarks=fillrandom -num=3000000 -disable_wal=1 -bloom_bits=16 \
    -write_buffer_size=6710886 -target_file_size_base=6710886 -max_bytes_for_level_base=26843545 \
    >/dev/null 2>&1
# As large as the Silesia corpus that was measured, and as mixed.
head -c 200M <(tar -cf - /usr/include /usr/share/doc /usr/bin /usr/lib 2>/dev/null) >input
lbzip2 -k input
pigz -k input

row() {
    local rounds
    rounds=$(for _ in $(seq "${ROUNDS:-3}"); do
        "$smpsim" predict --as-cpus 16 --cpus 1,16 -o results.json -- "${@:2}" >/dev/null 2>warnings
        "$smpsim" convert results.json -o results.csv 2>warnings
        echo "$(column_of speedup results.csv | tail -n 1)" \
            "$(grep -Po '"confidence": "\K\w+' results.json)" \
            "$(grep -Po '"cause": "\K\w+' results.json | tail -n 1)"
    done)
    sort -g <<<"$rounds" | awk -v name="$1" \
        -v measured="$(grep "^$1,16," "$data/curves.csv" | cut -d, -f5)" '{ line[NR] = $0 }
        END { split(line[int((NR + 1) / 2)], median)
            printf "%-14s %8.2f %9.2f %+5.0f%%  %-10s %s\n", name, measured, median[1],
                100 * (median[1] / measured - 1), median[2], median[3] }'
}

printf '%-14s %8s %9s %6s  %-10s %s\n' "On 16 threads" Measured Predicted Error Confidence Limit
row lbzip2-d lbzip2 -dc input.bz2
row pigz-d pigz -dc input.gz
row redb-lmdb ./lmdb_read lmdb 1000000 16 50000
row rocksdb-clock ./rocksdb_clock rocksdb 3000000 16 5000
row rocksdb-lru ./rocksdb_lru rocksdb 3000000 16 5000

"$smpsim" record --deep --rerun -o trace -- ./rocksdb_lru rocksdb 3000000 16 5000 >/dev/null 2>warnings
show_curve rocksdb-lru trace x86-48 16 48
"$smpsim" record --deep --rerun -o trace -- ./one_mutex 4 20000 >/dev/null 2>warnings
show_curve wis-pthread_mutex1 trace xeon-8468 2 94
