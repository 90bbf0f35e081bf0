#!/usr/bin/env bash
# Runs fuzzers in turn, and stops at the first find. Usage: run.sh FUZZ_BUILD SECONDS [TARGET...]
# The corpus grows in FUZZ_BUILD/corpus, and a find goes to FUZZ_BUILD/finds.
set -euo pipefail
build=$1 seconds=$2
shift 2
[ $# -gt 0 ] || set -- wire text textproto checkpoint npy costs

export ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=64:malloc_context_size=8:quarantine_size_mb=64
export UBSAN_OPTIONS=print_stacktrace=1 OMP_NUM_THREADS=1
for target in "$@"; do
    mkdir -p "$build/corpus/$target" "$build/finds"
    log=$build/$target.log
    TIMEFORMAT="$target: %0R s, of which %0U s user and %0S s system"
    time "$build/bin/fuzz" --target="$target" -max_total_time="$seconds" -timeout=150 -rss_limit_mb=2048 \
        -malloc_limit_mb=1000000000 -max_len=32768 -dict="$(dirname "$0")/words.dict" -print_final_stats=1 \
        -artifact_prefix="$build/finds/$target-" "$build/corpus/$target" >"$log" 2>&1 ||
        { grep -v '^#[0-9]*\s\|failed to allocate' "$log" | tail -n 60; exit 1; }
    grep DONE "$log"
done
