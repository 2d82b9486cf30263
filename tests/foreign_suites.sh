#!/usr/bin/env bash
# Runs other projects' own tests alone, and under `record` and `monitor` or the supervisor, and lists each test whose
# outcome differs. It fails unless tests/foreign_differences.txt gives the reason for every one.
# On Debian it needs libpython3.11-testsuite, glibc-source and golang-go.
# Usage: foreign_suites.sh SMPSIM FOLDER [python] [glibc] [go]
# shellcheck disable=SC2317 # the suites are called by their names
set -euo pipefail
smpsim=$(realpath "$1")
known=$(realpath "$(dirname "$0")/foreign_differences.txt")
mkdir -p "$2"
cd "$2"
shift 2
[ $# -gt 0 ] || set -- python glibc go

in_mode() {
    local mode=$1 output=$PWD/$1-$BASHPID.out status=0
    shift
    case $mode in
    alone) "$@" ;;
    supervised) "$smpsim" record --supervise --as-cpus 8 -o "$output" -- "$@" ;;
    *) "$smpsim" "$mode" -o "$output" -- "$@" ;;
    esac </dev/null || status=$?
    rm -f "$output"
    return "$status"
}

# Each of the suites below writes "TEST OUTCOME" lines.
run_python() {
    local mode=$1 module
    for module in threading subprocess multiprocessing_fork multiprocessing_spawn \
        multiprocessing_forkserver concurrent_futures; do
        {
            in_mode "$mode" /usr/bin/python3.11 -m test --junit-xml "$PWD/$mode-$module.xml" \
                "test_$module" >"$mode-$module.log" 2>&1 || true
            /usr/bin/python3.11 -c 'import sys, xml.etree.ElementTree as xml
for case in xml.parse(sys.argv[1]).iter("testcase"):
    marks = {part.tag for part in case} & {"skipped", "failure", "error"}
    print(case.get("name"), min(marks, default="ok"))' "$mode-$module.xml" >"$mode-$module.txt"
        } &
    done
    wait
    cat "$mode"-*.txt
}

# The tests are built against the installed C library, so those that need its internals are left out.
build_glibc() {
    [ ! -e glibc/built/tst-mutex1 ] || return 0
    rm -rf glibc
    mkdir -p glibc/{source,include,built}
    tar -xf /usr/src/glibc/glibc-*.tar.xz -C glibc/source --strip-components=1 --wildcards \
        '*/support/*' '*/nptl/*' '*/sysdeps/pthread/*' '*/include/*.h' '*/test-skeleton.c'
    (
        cd glibc
        cp source/include/{array_length,libc-diag,intprops,libc-pointer-arith,scratch_buffer}.h include
        echo '#define _STACK_GROWS_DOWN 1' | tee include/config.h >include/stackinfo.h
        flags=(-O1 -g -w -fexceptions -pthread -D_GNU_SOURCE -include limits.h -DTIMEOUTFACTOR=1
            -I"$PWD"/{include,source,source/nptl,source/support} -Dattribute_hidden=
            '-Dlibc_hidden_proto(name)=' '-D__set_errno(value)=(errno = (value))')
        while read -r path; do
            flags+=("-D$path=\"/nowhere\"")
        done < <(grep -oP 'ifdef \K\w+_PATH' source/support/support_paths.c)
        mkdir objects
        (cd objects && printf '%s\n' ../source/support/[!t]*.c ../source/support/t[!s]*.c |
            xargs -P "$(nproc)" -n 20 cc -c "${flags[@]}" 2>/dev/null) || true
        ar rc support.a objects/*.o
        for source in source/{nptl,sysdeps/pthread}/tst-*.c; do
            echo "-o built/$(basename "$source" .c) $source support.a"
        done | xargs -P "$(nproc)" -L 1 cc "${flags[@]}" 2>/dev/null || true
    )
}

run_glibc_test() {
    local status=0
    in_mode "$1" timeout -s KILL 120 "$PWD/$2" >"glibc/logs/$1-${2##*/}" 2>&1 || status=$?
    echo "${2##*/} exit-$status"
}

run_glibc() {
    local test
    build_glibc
    mkdir -p glibc/logs
    for test in glibc/built/*; do
        while [ "$(jobs -r | wc -l)" -ge 4 ]; do wait -n || true; done
        run_glibc_test "$1" "$test" &
    done
    wait
}

# Each package's tests are one program, which runs in the folder of its sources.
run_go() {
    local mode=$1 package program
    for package in sync time os/signal net/http; do
        program=$PWD/go-${package//\//-}.test
        [ -e "$program" ] || go test -c -o "$program" "$package"
        in_mode "$mode" env -C "$(go env GOROOT)/src/$package" "$program" -test.v -test.short \
            >"$mode-${program##*/}.log" 2>&1 || true
        awk -v package="$package" '$1 == "---" { print package "." $3, $2 == "PASS:" ? "ok" : $2 }' \
            "$mode-${program##*/}.log"
    done
}

unexplained=0
for suite in "$@"; do
    modes=(alone record monitor)
    [ "$suite" != go ] || modes=(alone supervised)
    for mode in "${modes[@]}"; do
        "run_$suite" "$mode" | sort >"$suite-$mode.outcomes"
        if ! grep -qE ' (ok|exit-0)$' "$suite-$mode.outcomes"; then
            echo "$suite, $mode: no test passed. Is the suite installed?" >&2
            exit 2
        fi
        printf '%s, %s: %s of %s pass\n' "$suite" "$mode" \
            "$(grep -cE ' (ok|exit-0)$' "$suite-$mode.outcomes")" "$(wc -l <"$suite-$mode.outcomes")"
        while read -r test outcome; do
            reason=$(awk -v test="$test" '$1 == test { $1 = ""; print }' "$known")
            [ -n "$reason" ] || unexplained=1
            echo "  $test was $outcome alone:${reason:- NO KNOWN REASON}"
        done < <(comm -23 "$suite-alone.outcomes" "$suite-$mode.outcomes")
    done
done
exit "$unexplained"
