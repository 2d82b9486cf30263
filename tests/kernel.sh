#!/bin/sh
# Boots a real kernel, and checks what is known of bench/transactions.c. It needs QEMU.
# Usage: kernel.sh SMPSIM TRANSACTIONS IMAGE
set -eu
smpsim=$(realpath "$1") transactions=$(realpath "$2") image=$(realpath "$3")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

expect() {
    [ "$2" = "$3" ] && return
    echo "$1: expected \"$3\", but got \"$2\"" >&2
    exit 1
}

echo hello >input
status=0
# shellcheck disable=SC2016 # for the guest's shell
echo piped | "$smpsim" record --kernel "$image" -o trace -- \
    sh -c 'cat input -; touch made; "$0" 2 100 /dev/vda; exit 7' "$transactions" >output 2>errors ||
    status=$?
[ "$status" -eq 7 ] || cat errors >&2
expect "The status" "$status" 7
expect "The output" "$(xargs <output)" "hello piped"
expect "Writing to the host's folder" "$(grep -c 'Read-only' errors)" 1

# From each thread's first commit to its last, there are 99 transactions.
count() {
    "$smpsim" convert trace | awk -v wanted="$1" -v site="$2" '$1 == "group" { row[$2] = $3 }
        $1 == "thread" { commits = pending = 0 }
        $1 == "commit" { total += commits++ ? pending : 0; pending = 0 }
        $1 == "acquire" && ($2 in row ? row[$2] : $2) == wanted && $3 ~ site { pending++ }
        END { print total }'
}
expect "Acquisitions of file_lock" "$(count files_struct.file_lock .)" $((2 * 99 * 2))
expect "Acquisitions of the log's i_rwsem" "$(count inode.i_rwsem write)" $((2 * 99))
expect "Kinds of path" "$("$smpsim" convert trace | grep '^path' | sort -u | wc -l)" 3
