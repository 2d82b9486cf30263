#!/usr/bin/env bash
# Sets --kernel beside will-it-scale on 4 to 94 threads. docs/accuracy.md says what was fitted.
# Usage: kernel-curves.sh SMPSIM SYSTEM_CALLS DATA_FOLDER IMAGE
set -euo pipefail
export LC_ALL=C
if [ ! -f "${3:-}/curves.csv" ] || [ ! -f "${4:-}" ]; then
    echo "Name the folder of curves.csv, and a kernel: make kernel-curves DATA=... KERNEL=..." >&2
    exit 2
fi
smpsim=$(realpath "$1") system_calls=$(realpath "$2") data=$(realpath "$3") image=$(realpath "$4")
# shellcheck source=bench/timing.sh
. "$(dirname "$0")/timing.sh"
enter_scratch_folder

for loop in dup open mmap; do
    "$smpsim" record --kernel "$image" -o trace -- "$system_calls" "$loop" 2>warnings
    show_curve "wis-${loop}1" trace xeon-8468 4 94
done
