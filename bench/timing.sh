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

# show_curve NAME TRACE MACHINE LEAST_CPUS MOST_CPUS: beside the measured one. It needs $smpsim and $data.
# shellcheck disable=SC2154
show_curve() {
    awk -F, -v name="$1" -v least="$4" -v most="$5" \
        '$1 == name && $2 >= least && $2 <= most { print $2, $5 }' "$data/curves.csv" >points
    printf '\n%s on %s\n%7s %8s %9s %6s\n' "$1" "$3" Threads Measured Predicted Error
    : >errors
    while read -r cpus measured; do
        "$smpsim" "$2" --machine "$3" --cpus "1,$cpus" -o results.csv 2>warnings
        column_of speedup results.csv | tail -n 1 | awk -v cpus="$cpus" -v measured="$measured" '{
            error = 100 * ($1 / measured - 1)
            printf "%7d %8.2f %9.2f %+5.0f%%\n", cpus, measured, $1, error
            print (error < 0 ? -error : error) >>"errors" }'
    done <points
    # shellcheck disable=SC2016 # an expression of awk's
    printf 'Median size of the error: %.0f%%\n' "$(median_of '$1' <errors)"
}
