#!/usr/bin/env bash
# Makes a folder of seeds for each fuzzer, unless there is one, from what the tests write.
# Usage: seeds.sh BUILD FOLDER
set -euo pipefail
build=$(realpath "$1")
[ ! -e "$2/costs" ] || exit 0
mkdir -p "$2"
seeds=$(realpath "$2")
made=$(mktemp -d)
trap 'chmod -R u+rwX "$made"; rm -rf "$made"' EXIT
cd "$(dirname "$0")/../.."

GRAPHOPT_TEST_SEEDS=1 GRAPHOPT_TEST_SCALE=0.1 TMPDIR=$made ctest --test-dir "$build" --quiet \
    --tests-regex '^(ops|graph|formats|executor|cleanup|fusion|gradient|layout_r|profiler|verifier)' || true
for kind in json pb pbtxt; do
    "$build/bin/graphopt" tests/fuzz/measured.gopt --passes none --iterations 3 \
        --cost-graph "$made/costs.$kind" >/dev/null
done
"$build/bin/graphopt" bench tests/fuzz/measured.gopt --iterations 3 --json >"$made/costs.bench.json"

# Copies the small files whose names match, each content once.
collect() {
    mkdir -p "$seeds/$1"
    find "$made" examples tests/data -type f -size -33k -readable -regextype posix-extended -regex ".*/($2)" -print0 |
        xargs -0 sha1sum --zero | sort -z -u -k1,1 | cut -z -c43- | xargs -0 cp --backup=numbered -t "$seeds/$1"
    echo "$1: $(find "$seeds/$1" -type f | wc -l) seeds"
}
collect wire '.*\.(onnx|pb|meta|protobuf)'
collect textproto '.*\.pbtxt'
collect checkpoint '.*\.index'
collect npy '.*\.npy'
collect text '.*\.gopt'
collect costs 'costs\.[^/]*|run\.pb|.*\.json'
