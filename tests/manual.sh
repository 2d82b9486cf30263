#!/bin/sh
# Follows the manual's links, and runs the tutorial's commands as a reader would.
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
fail() {
    echo "$1" >&2
    exit 1
}

anchors_of() { sed -n 's/^##* //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'; }

cd "$SMPSIM_SOURCE"
for page in README.md docs/*.md; do
    grep -o '](\([^):]*\))' "$page" | tr -d ']()' | while IFS='#' read -r file anchor; do
        target=$(dirname "$page")/${file:-$(basename "$page")}
        [ -e "$target" ] || fail "$page: there is no $file"
        [ -z "$anchor" ] || anchors_of "$target" | grep -qx -- "$anchor" || fail "$page: $file has no #$anchor"
    done
    [ "$page" = README.md ] || grep -q "($page)" README.md || fail "README.md does not list $page"
done

# The tutorial confirms its fix on two CPUs.
[ "$(nproc)" -ge 2 ] || exit 77
cd "$folder"
mkdir build
ln -s "$SMPSIM" build/smpsim
ln -s "$SMPSIM_SOURCE/docs" docs
sed -n 's/^\$ //p' docs/tutorial.md | grep -vx ./quickstart >commands
bash -e commands >output 2>&1 || fail "A command of the tutorial failed: $(cat output)"

# Figures differ between machines, but what the reader is told to look for must be there.
while read -r phrase; do
    for file in docs/tutorial.md output; do
        tr '\n' ' ' <$file | grep -qF -- "$phrase" || fail "$file lacks \"$phrase\": $(cat output)"
    done
done <<'PHRASES'
320000 visits
is the lock table_lock
--set locks.table_lock.shards=16
count_visit (visits.c:
Confidence is
real CPUs it measured
PHRASES

cd build/tutorial
gain=$(for trace in visits fixed; do
    "$SMPSIM" $trace.trace --cpus 32 --format json 2>/dev/null | sed -n 's/^ *"throughput": \(.*\),/\1/p'
done | awk '{ gain = NR == 1 ? 0 : $1 / before; before = $1 } END { print int(gain) }')
[ "$gain" -ge 4 ] || fail "The tutorial's fix gains only $gain times on 32 CPUs"
