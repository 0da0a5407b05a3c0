#!/bin/sh
# Compiles one variant of a file of GPU kernels for an H100, and prints each function's registers,
# spills and shared memory. It needs no GPU.
#
#     tools/try_nvcc.sh FILE [WORD]...        as in: tools/try_nvcc.sh softmax f16 wide

set -eu
kernels=$(dirname "$0")/../src/backends/gpu/kernels
file=$(basename "$1" .cl)
shift
for word; do
    shift
    set -- "$@" "-DVARIANT_$word"
done
exec nvcc -x cu -cubin -arch=sm_90 -Xptxas -v -o /dev/null "$@" \
    -include "$kernels/prelude_cuda.cl" "$kernels/$file.cl"
