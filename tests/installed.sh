#!/bin/sh
# Tries an installed smpsim from another folder, and again after its tree has been moved.
# Usage: installed.sh PREFIX
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
mkdir "$folder/moved"
cp -R "$1/bin" "$1/libexec" "$folder/moved"
cd "$folder"
for smpsim in "$1/bin/smpsim" moved/bin/smpsim; do
    "$smpsim" "$1/share/doc/smpsim/scenarios/sqlite.lua" --machine x86-88 --cpus 2 -o report.html
    "$smpsim" record -o recorded -- sh -c : 2>/dev/null
    "$smpsim" predict --cpus 1,2 -- sh -c : 2>&1 | grep -q 'Machine: as recorded'
    "$smpsim" convert recorded | grep -q '^thread sh'
    if [ -f "$1/libexec/smpsim/smpsim-tracer-amd64-linux" ]; then
        "$smpsim" record --instructions -o traced -- true 2>/dev/null
        "$smpsim" analyze traced -o theory.json 2>/dev/null
    fi
done
test -f "$1/share/man/man1/smpsim.1"
