#!/bin/sh
# Fails on an include that is not root-relative, or that points against docs/architecture.md.
set -eu
cd "${SMPSIM_SOURCE:-$(dirname "$0")/..}"
status=0

# check FOLDER PATTERN: the folder may include itself, sim/, and what the pattern matches.
check() {
    [ -d "$1" ] || exit 99
    if grep -n '^ *# *include *"' "$1"/*.[ch] | grep -Ev "\"($1/|sim/${2:+|$2})[a-z_.]*\""; then
        status=1
    fi
}

check sim ''
check traces ''
check sched ''
check locks 'sched/'
check cpu 'sched/|locks/'
check script 'traces/|locks/kinds.h'
check analysis 'cpu/simulate.h|locks/kinds.h'
check report ''
check capture 'traces/|capture/tracer/wire.h'
check capture/preload 'capture/'
check capture/tracer 'capture/smpsim.h'
check cli 'capture/|traces/|locks/kinds.h|script/script.h|script/presets.h|analysis/|report/|cpu/simulate.h'

if grep -n 'include *<l\(ua\|auxlib\|ualib\)\.h>' ./*/*.[ch] | grep -v '^\./script/'; then
    status=1
fi
exit $status
