#!/usr/bin/env bash
# Runs libFuzzer on each target in turn, or on those that are named: tools/fuzz.sh SECONDS [TARGET...]
# `make fuzz` builds it and gathers the seeds first. Its corpus and findings are in build/fuzz.

set -euo pipefail
cd "$(dirname "$0")/../build/fuzz"

seconds=$1
shift
targets=("$@")
((${#targets[@]})) || targets=(onnx text tensor cache run)

for target in "${targets[@]}"; do
    mkdir -p "corpus/$target" findings
    # A load must end soon, but a valid model may run for as long as it likes.
    patience=(-timeout=10)
    [[ $target != run ]] || patience=(-timeout=3 -fork=1 -ignore_timeouts=1)
    LANNER_FUZZ=$target ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1 \
        tests/fuzz/fuzzer "${patience[@]}" -max_total_time="$seconds" -max_len=8192 -entropic=0 \
        -print_final_stats=1 -artifact_prefix="findings/$target-" "corpus/$target" "seeds/$target"
done
