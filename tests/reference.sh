#!/bin/sh
# Holds seeded results to the files in tests/reference/, byte for byte. After a change that is meant
# to alter them, run it with UPDATE=1, and read the difference in git.
set -eu
cd "${SMPSIM_SOURCE:-$(dirname "$0")/..}"
short='--seed 7 --set run.transactions=2000 --set run.replications=2'
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

sed "/^#/d; s/SHORT/$short/" tests/reference/commands >"$folder/commands"
status=0
while read -r name arguments; do
    # shellcheck disable=SC2086 # one word for each argument
    "$SMPSIM" $arguments -o "$folder/$name" 2>"$folder/errors" || { cat "$folder/errors"; exit 1; }
    [ -z "${UPDATE:-}" ] || cp "$folder/$name" tests/reference/
    diff -u "tests/reference/$name" "$folder/$name" || status=1
done <"$folder/commands"
exit $status
