# shellcheck shell=bash
# What the benchmarks share.

# median_of EXPRESSION: the median, over the lines of standard input, of an awk expression.
median_of() {
    awk "{ print $1 }" | sort -g | awk '{ value[NR] = $1 } END { print value[int((NR + 1) / 2)] }'
}

# cost_of COMMAND...: its CPU seconds, its elapsed seconds and its peak bytes. Needs GNU time.
cost_of() {
    command time -f '%U %S %e %M' "$@" 2>&1 >/dev/null | awk 'END { print $1 + $2, $3, $4 * 1024 }'
}

# column_of NAME FILE.csv: its values, one a line. No field before it may hold a comma.
column_of() {
    awk -F, -v name="$1" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) n = i; next } { print $n }' "$2"
}

# Makes a folder that goes when the script ends, and enters it.
enter_scratch_folder() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch" || exit
}

# seconds_on CPU_LIST COMMAND...: its elapsed time there. grep's finding nothing is no failure.
seconds_on() {
    local began=$EPOCHREALTIME
    taskset -c "$1" "${@:2}" >/dev/null || [ $? -eq 1 ]
    awk "BEGIN { print $EPOCHREALTIME - $began }"
}

# A shared host does not always give two whole cores. Two programs that have nothing in common then
# slow each other, so a round waits until they do not.
wait_for_two_cores() {
    local control='seq 1 300000 | gzip' alone together
    for _ in $(seq 20); do
        alone=$(seconds_on 0 sh -c "$control")
        together=$(seconds_on 0,1 sh -c "taskset -c 0 sh -c '$control' & taskset -c 1 sh -c '$control'; wait")
        awk "BEGIN { exit !($together < 1.15 * $alone) }" && return
    done
    echo "The host is busy, so the figures that follow are rough." >&2
}
