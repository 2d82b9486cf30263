#!/bin/sh
# Spreads a sweep over a Slurm job array, and merges it once every shard has succeeded. It needs
# smpsim on the PATH, and the current folder shared between the nodes.
#
# Usage: sweep.sbatch SHARDS RESULTS SCENARIO.lua|TRACE [OPTION]...
#        sweep.sbatch 16 oltp.html oltp.lua --cpus 1-1024
#
# Run it directly: it submits itself. Slurm's own variables, such as SBATCH_PARTITION and
# SBATCH_TIMELIMIT, choose where and for how long.
set -eu

# A job learns its stage, and where smpsim is, from its arguments: SBATCH_EXPORT may leave it no
# environment.
if [ "${1:-}" = --stage ]; then
    stage=$2 smpsim=$3
    shift 3
else
    stage=submit
    smpsim=$(command -v smpsim) || { echo "$0: smpsim is not on the PATH" >&2; exit 127; }
fi
[ $# -ge 3 ] || { echo "Usage: $0 SHARDS RESULTS SCENARIO.lua|TRACE [OPTION]..." >&2; exit 2; }
shards=$1 results=$2 parts=$2.shards

case $stage in
submit)
    mkdir -p "$parts"
    rm -f "$parts"/*.json
    array=$(sbatch --parsable --job-name=smpsim --array="1-$shards" \
        --output="$parts/%a.log" "$0" --stage shard "$smpsim" "$@")
    sbatch --job-name=smpsim-merge --dependency="afterok:${array%%;*}" \
        --kill-on-invalid-dep=yes --output="$parts/merge.log" "$0" --stage merge "$smpsim" "$@"
    ;;
shard)
    shift 2
    exec "$smpsim" "$@" --jobs "${SLURM_CPUS_PER_TASK:-1}" --shard "$SLURM_ARRAY_TASK_ID/$shards" \
        -o "$parts/$SLURM_ARRAY_TASK_ID.json"
    ;;
merge)
    exec "$smpsim" merge "$parts"/*.json -o "$results"
    ;;
esac
