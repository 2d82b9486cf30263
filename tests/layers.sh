#!/bin/sh
# Fails on an include that is not root-relative, or that the table below does not allow, and on two
# types of one name.
set -eu
cd "${SMPSIM_SOURCE:-$(dirname "$0")/..}"

# Each row is a folder, and then the folders and headers that it may include besides its own and
# base's. Those must be in rows above it, so there can be no circle. S stands for capture/sources.
layers() {
    sed 's|S|capture/sources|g' <<'END'
base
sim
memory sim
results sim
results/formats results
traces/formats sim
traces/instructions traces/formats
traces sim traces/formats traces/instructions
sched sim
locks sim memory
cpu sim memory results sched locks
script sim traces locks/kinds.h
script/lua sim traces locks/kinds.h script
analysis/sweep sim results cpu/simulate.h locks/kinds.h
analysis sim results locks/kinds.h analysis/sweep
analysis/theory results locks/kinds.h analysis/sweep analysis
analysis/advice results locks/kinds.h analysis/sweep analysis
analysis/predict sim analysis/sweep analysis analysis/advice
report sim results results/formats
report/table results report
report/html results/formats report
capture
capture/arch
capture/launch sim capture/arch
capture/history sim traces/formats capture/arch
capture/ahead capture/arch capture/history/event.h
capture/patterns capture/history
capture/names sim capture/launch/executable.h capture/arch capture/history
capture/samples sim capture/arch capture/ahead capture/history capture/names
capture/observation capture/launch capture/history capture/patterns capture/names capture/samples
S capture/history/event.h
S/preload sim results capture/arch capture/ahead capture/launch capture/history capture/names capture/samples capture/observation
S/preload/library results/histogram.h capture capture/arch capture/ahead capture/launch/executable.h S S/preload/shared.h
S/preload/library/openmp S/preload/library
S/supervisor sim capture/arch capture/ahead capture/launch capture/history capture/names capture/samples capture/observation
S/valgrind capture/launch
S/valgrind/deep sim capture/arch capture/launch capture/history capture/names S/preload S/valgrind
S/valgrind/tool
S/valgrind/tool/branches capture S S/valgrind/tool
S/valgrind/tool/deep S S/valgrind/tool S/valgrind/deep/log.h
S/valgrind/instructions traces/formats capture capture/launch capture/history capture/names capture/observation S S/valgrind S/valgrind/tool/branches/wire.h
S/qemu capture/arch capture/launch capture/history capture/observation
S/qemu/plugin S/qemu/log.h S/qemu/errand.h
S/qemu/guest capture S/qemu/errand.h
capture/recording capture/launch capture/history S/preload S/supervisor S/valgrind/deep
cli capture/recording results/formats traces cpu/simulate.h locks/kinds.h script/script.h script/presets.h analysis/sweep analysis/predict report capture/launch capture/history S/preload
cli/commands sim results/formats results traces analysis analysis/theory analysis/advice analysis/predict report capture/launch S/preload S/valgrind/instructions S/qemu cli
END
}

search() {
    grep -r --include='*.[ch]' --exclude='embedded_*' --exclude-dir='build*' --exclude-dir=tests \
        --exclude-dir=bench --exclude-dir=docs --exclude-dir='smpsim-*' "$@" .
}

includes() {
    search -H '^ *# *include *["<]' | cut -c3-
}

# A type's name means one thing, whichever folder the reader comes from.
search -hE '^(} [A-Z]\w*;|struct [A-Z]\w* \{)' | sed 's/^struct//; s/[ {};]//g' | sort | uniq -d |
    sed 's/$/: two types have this name/' | grep . && exit 1

{ layers && echo && includes; } | awk '
    function folder_of(path) { return sub("/[^/]*$", "", path) ? path : "." }
    function fail(problem) { print problem; status = 1 }
    !NF { has_table = 1; next }
    !has_table {
        for (i = 2; i <= NF; i++) {
            if (!(($i ~ /\.h$/ ? folder_of($i) : $i) in has_row))
                fail($1 ": " $i " is not above it")
            allows[$1, $i] = 1
        }
        has_row[$1] = allows[$1, $1] = allows[$1, "base"] = 1
        next
    }
    { from = folder_of(substr($0, 1, index($0, ":") - 1)); count++ }
    !(from in has_row) { fail($0 ": its folder has no row") }
    /<l(ua|auxlib|ualib)\.h>/ && from != "script/lua" { fail($0 ": only script/lua sees Lua") }
    split($0, parts, "\"") > 1 && !allows[from, parts[2]] && !allows[from, folder_of(parts[2])] {
        fail($0)
    }
    END { exit status || !count }'
