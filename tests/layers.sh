#!/bin/sh
# Fails on an include that is not root-relative, or that points against docs/architecture.md.
set -eu
cd "${SMPSIM_SOURCE:-$(dirname "$0")/..}"
status=0

# check FILES PATTERN: those files may include base/, and paths that start as the pattern says.
check() {
    # shellcheck disable=SC2086 # FILES may be a glob
    includes=$(grep -rHn --include='*.[ch]' '^ *# *include *"' $1) || exit 99
    if printf '%s\n' "$includes" | grep -Ev "\"(base/${2:+|$2})[a-z_./]*\""; then
        status=1
    fi
}

check base ''
check sim 'sim/'
check results 'sim/|results/'
check traces 'sim/|traces/'
check sched 'sim/|sched/'
check memory 'sim/|memory/'
check locks 'sim/|memory/|sched/|locks/'
check cpu 'sim/|memory/|results/[a-z_]*\.h|sched/|locks/|cpu/'
check script 'sim/|traces/|locks/kinds.h|script/'
check 'script/*.[ch]' 'sim/|traces/|locks/kinds.h|script/[a-z_]*\.h|script/lua/(programs|pins|machine_file).h'
check analysis 'sim/|results/[a-z_]*\.h|cpu/simulate.h|locks/kinds.h|analysis/'
check report 'sim/|results/|report/'
check capture 'sim/|results/[a-z_]*\.h|traces/|capture/'
check capture/sync 'sim/|traces/record.h|capture/sync/'
check capture/names 'sim/skew.h|capture/(names|sync)/'
check capture/profile 'capture/(names|sync|profile)/|capture/[a-z_]*\.h'
check capture/preload 'sim/|results/|traces/|capture/(launch/|names/|sync/|profile/|preload/|deep/requests.h|[a-z_]*\.h)'
check capture/valgrind 'traces/|capture/(launch/|names/|sync/|valgrind/|[a-z_]*\.h)'
check capture/valgrind/tool 'capture/valgrind/tool/|capture/(smpsim|stamps).h'
check capture/qemu 'sim/|traces/|capture/(launch/|sync/|qemu/|[a-z_]*\.h)'
check capture/qemu/plugin 'capture/qemu/(plugin/|log.h|errand.h)'
check capture/qemu/guest 'capture/(qemu/errand|smpsim).h'
check capture/deep/tool 'capture/deep/(tool/|log.h|requests.h)'
check cli 'sim/|results/|capture/|traces/|locks/kinds.h|script/script.h|script/presets.h|analysis/|report/|cpu/simulate.h|cli/'

if grep -rn --exclude-dir='build*' --include='*.[ch]' 'include *<l\(ua\|auxlib\|ualib\)\.h>' . | grep -v '^\./script/lua/'; then
    status=1
fi
exit $status
