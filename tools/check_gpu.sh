#!/usr/bin/env bash
# Checks Lanner on a real GPU and races it there, in under ten minutes and without a network.

set -uo pipefail

all_stages=(build selftest tests memcheck racecheck race profile)

usage() {
    cat <<END
Usage: tools/check_gpu.sh [--output DIR] [--device NAME] [STAGE...]

It needs CMake, the CUDA toolkit, and Python with NumPy, onnx, pytest and PyTorch.
A stage that fails does not stop the rest, and a table comes last.

Stages (default: all):
  build      The command and the Python package, in build/gpu
  selftest   Every kernel and algorithm against the reference
  tests      The Python tests that run on any device
  memcheck   The selftest under compute-sanitizer
  racecheck  The same for races, without NVIDIA's libraries
  race       ResNet-50 and BERT-base against PyTorch: see python -m bench.gpu --help
  profile    Each step's time in the models that the race exported

Options:
  --output DIR   For the logs (default: build/gpu/report)
  --device NAME  cuda (default), or opencl to try this script out with a small race

\$PYTHON names the interpreter (default: python3).
END
}

output='' device=cuda wanted=()
while (($#)); do
    case $1 in
    -h | --help) usage && exit ;;
    --output) output=${2:?"--output needs a folder"} && shift ;;
    --device) device=${2:?"--device needs a name"} && shift ;;
    *) wanted+=("$1") ;;
    esac
    shift
done
for word in "${wanted[@]}"; do
    [[ " ${all_stages[*]} " == *" $word "* ]] || { usage >&2 && exit 2; }
done
((${#wanted[@]})) || wanted=("${all_stages[@]}")

root=$(cd "$(dirname "$0")/.." && pwd)
build=$root/build/gpu
mkdir -p "${output:=$build/report}" "$build/no-libraries" && output=$(cd "$output" && pwd) || exit 2
python=$("${PYTHON:-python3}" -c 'import sys; print(sys.executable)') || exit 2
lanner=$build/bin/lanner
cores=$(getconf _NPROCESSORS_ONLN)
cd "$root" || exit 2

export PYTHONPATH=$build/python LANNER_BUILD=$build LANNER_TEST_DEVICE=$device
export PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin

# The command gets the cuBLASLt and the cuDNN that PyTorch has, which may be the only ones.
pip_folders=$("$python" -c '
import glob, sys
print(*(found for each in sys.path for found in glob.glob(f"{each}/nvidia/*/lib")), sep=":")')
[[ $pip_folders ]] && export LD_LIBRARY_PATH=$pip_folders${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

# Stages ------------------------------------------------------------------------------------------

# Each stage has to end by this many seconds from the start, so that none starves those after it.
declare -A deadlines=([build]=200 [race]=550 [profile]=585)
checks_deadline=320 ptx=ON
if [[ $device != cuda ]]; then
    deadlines=() checks_deadline=3600 ptx=OFF
fi

skipped=77

limited() {
    timeout --kill-after 5 $((deadline > SECONDS ? deadline - SECONDS : 1)) "$@"
}

stage_build() {
    limited cmake -S . -B "$build" -DPython_EXECUTABLE="$python" -DLANNER_LIBRARIES=AUTO \
        -DLANNER_PTX="$ptx" &&
        limited cmake --build "$build" --parallel "$cores" \
            --target lanner_python lanner_command toy &&
        "$lanner" devices
}

stage_selftest() {
    limited "$lanner" selftest --device "$device" --output "$output/selftest-failures"
}

# A process for each file, so that a fault on the GPU spoils only one. The files that are left out
# are about the doubles, the compilers or another driver, or repeat the selftest.
stage_tests() {
    local status
    rm -rf "$output/tests" && mkdir "$output/tests" || return
    # shellcheck disable=SC2016
    printf '%s\n' tests/devices/test_{device_*,gpu_*,placement,tuning}.py | grep -v selftest |
        limited xargs -n 1 -P $(((cores + 1) / 2)) sh -c \
            '"$0" -m pytest -q -ra -p no:cacheprovider "$2" >"$1/$(basename "$2" .py).log" 2>&1 ||
                exit 1' "$python" "$output/tests"
    status=$?
    (cd "$output/tests" && grep -E '^(FAILED|ERROR|Fatal)| in [0-9.]+s' -- *.log)
    return "$status"
}

# Some calls fail on purpose, in the libraries too, and those are not faults of a kernel.
sanitize() {
    [[ $device == cuda ]] || return "$skipped"
    limited compute-sanitizer --tool "$1" --error-exitcode 1 --report-api-errors no \
        --print-limit 20 "$lanner" selftest --device "$device" --verbose
}

stage_memcheck() {
    sanitize memcheck
}

# Only Lanner's kernels are on trial. This also shows that they need nothing but the driver.
stage_racecheck() {
    LANNER_CUDA_PATH=$build/no-libraries sanitize racecheck
}

stage_race() {
    local sizes=()
    if [[ $device != cuda ]]; then
        sizes=(--precisions float32 float16 --batches 1 2 --image-size 64 --tokens 16 --rounds 1
            --no-tune)
    fi
    limited "$python" -m bench.gpu --device "$device" "${sizes[@]}" --models "$build/models" \
        --json "$output/race.json" >"$output/race.md"
}

stage_profile() {
    local model batch batches=(1 32)
    [[ $device == cuda ]] || batches=(1)
    compgen -G "$build/models/*.onnx" >/dev/null || return "$skipped"
    for model in "$build"/models/*.onnx; do
        for batch in "${batches[@]}"; do
            echo "=== ${model##*/}, batch $batch"
            limited "$lanner" profile "$model" --device "$device" --dim batch="$batch" --runs 5 ||
                return
        done
    done
}

# Running them ------------------------------------------------------------------------------------

run_stage() {
    local stage=$1 start=$SECONDS deadline=${deadlines[$1]:-$checks_deadline} verdict
    [[ " ${wanted[*]} " == *" $stage "* ]] || return 0
    "stage_$stage" >"$output/$stage.log" 2>&1
    case $? in
    0) verdict=passed ;;
    "$skipped") verdict=skipped ;;
    124 | 137) verdict='FAILED: out of time' ;;
    *) verdict=FAILED ;;
    esac
    printf '%-10s %4d s  %s\n' "$stage" $((SECONDS - start)) "$verdict" | tee "$output/$stage.verdict"
}

for stage in "${wanted[@]}"; do
    rm -f "$output/$stage".{verdict,md}
done

run_stage build
# These time nothing, so they can share the GPU.
for stage in selftest tests memcheck racecheck; do
    run_stage $stage &
done
wait
run_stage race
run_stage profile

exit_status=0
verdicts=()
for stage in "${all_stages[@]}"; do
    [[ " ${wanted[*]} " == *" $stage "* ]] || continue
    verdicts+=("$(<"$output/$stage.verdict")")
    if [[ ${verdicts[-1]} == *FAILED* ]]; then
        exit_status=1
        printf '\n=== The end of %s.log\n' "$stage"
        tail -n 12 "$output/$stage.log" | cut -c 1-200
    fi
done
if [[ " ${wanted[*]} " == *" race "* ]]; then
    echo && cut -c 1-200 "$output/race.md"
fi
printf '\n%s\n' "The logs are in $output"
printf '%s\n' "${verdicts[@]}"
exit $exit_status
