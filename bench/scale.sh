#!/usr/bin/env bash
# How time and memory grow with a trace, from 10 to 100 million events. An event is an acquisition
# or a release, with the work after it. Each trace is loaded and replayed once on 8 CPUs.
# Usage: scale.sh SMPSIM     Environment: ROUNDS=3
set -euo pipefail
export LC_ALL=C
smpsim=$(realpath "$1")
# shellcheck source=bench/timing.sh
. "$(dirname "$0")/timing.sh"
enter_scratch_folder

awk 'BEGIN { for (i = 0; i < 625000; i++) { lock = int(rand() * 50)
    printf "acquire l%d\nwork %d\nrelease l%d\nwork %d\n", lock, 1 + rand() * 200, lock, 1 + rand() * 2000 } }' >block

# make_trace FILE BLOCKS: eight threads, each of so many blocks.
make_trace() {
    {
        echo smpsim-trace 1
        for thread in $(seq 8); do
            echo "thread t$thread"
            for _ in $(seq "$2"); do cat block; done
        done
    } | "$smpsim" convert /dev/stdin -o "$1"
}

make_trace small.bin 1
make_trace large.bin 10
replay() { cost_of "$smpsim" "$1" --cpus 8 --set run.replications=1; }
rounds=$(for _ in $(seq "${ROUNDS:-3}"); do echo "$(replay small.bin) $(replay large.bin)"; done)
# shellcheck disable=SC2016 # these are awk's expressions
printf '\n100 million events take %.1f CPU seconds, %.1f times what 10 million do, and %.1f bytes each\n' \
    "$(median_of '$4' <<<"$rounds")" "$(median_of '$4 / $1' <<<"$rounds")" "$(median_of '$6 / 1e8' <<<"$rounds")"
