"""What runs ask of the CUDA and MUSA drivers, and what they do when a driver fails."""

import ctypes
import gc
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanner
from tests import support
from tests.devices import doubled

CUDA, MUSA = "CUDAExecutionProvider", "MUSAExecutionProvider"

WEIGHTS = np.random.default_rng(0).standard_normal((2, 24, 24), np.float32)
MODEL = support.build(
    """(float[rows, 24] x) => (float[rows, 24] y) {
        product = MatMul(x, first)
        hidden = Relu(product)
        y = MatMul(hidden, second)
    }""",
    first=WEIGHTS[0],
    second=WEIGHTS[1],
)

# All that a replayed run may call.
REPLAY = {
    "cuMemcpyHtoDAsync_v2": 1,
    "cuMemcpyHtoDAsync_v2 pinned": 1,
    "cuGraphLaunch": 1,
    "cuMemcpyDtoHAsync_v2": 1,
    "cuMemcpyDtoHAsync_v2 pinned": 1,
    "cuStreamSynchronize": 1,
}


def load(provider=CUDA, **settings):
    return support.session(MODEL, provider, fallback=False, settings=settings)


def check(session, rows=5, seed=0):
    x = np.random.default_rng(seed).standard_normal((rows, 24), np.float32)
    [y] = session.run(None, {"x": x})
    support.assert_close(y, np.maximum(x @ WEIGHTS[0], 0) @ WEIGHTS[1])


def assert_all_is_freed(counts):
    for made, freed in (
        ("cuMemAlloc_v2", "cuMemFree_v2"),
        ("cuMemAllocHost_v2", "cuMemFreeHost"),
        ("cuStreamCreate", "cuStreamDestroy_v2"),
        ("cuStreamEndCapture", "cuGraphDestroy"),
        ("cuGraphInstantiateWithFlags", "cuGraphExecDestroy"),
    ):
        assert counts[made] - counts[f"{made} failed"] == counts[freed], made


@doubled.in_own_process()
def test_a_repeated_run_is_one_graph_between_pinned_copies():
    session = load()
    for rows in (5, 40, 3, 5):
        check(session, rows)
        check(session, rows, seed=1)
        for seed in (2, 3):
            with doubled.calls() as counts:
                check(session, rows, seed)
            assert counts == REPLAY


@doubled.in_own_process()
def test_a_new_shape_that_fits_allocates_nothing_and_waits_once():
    session = load()
    check(session, 8)
    check(session, 8)
    with doubled.calls() as counts:
        check(session, 7)
    assert counts["cuLaunchKernel"] >= 2
    assert counts["cuStreamSynchronize"] == counts["cuMemcpyHtoDAsync_v2"] == 1
    assert counts["cuMemAlloc_v2"] == counts["cuMemAllocHost_v2"] == counts["cuGraphLaunch"] == 0


@doubled.in_own_process()
def test_resize_does_not_wait_for_its_table():
    graph = "(float[2, n] x) => (y) <float[2] s = {1, 2}> { y = Resize(x, , s) }"
    session = support.session(support.build(graph), CUDA, fallback=False)
    for columns in (9, 8, 7):
        x = np.arange(2 * columns, dtype=np.float32).reshape(2, columns)
        with doubled.calls() as counts:
            [y] = session.run(None, {"x": x})
        np.testing.assert_array_equal(y, x.repeat(2, axis=1))
    assert counts["cuStreamSynchronize"] == 1


@doubled.in_own_process()
def test_musa_launches_each_kernel_and_waits_once():
    with doubled.calls() as counts:
        session = load(MUSA)
        check(session)
    assert counts["mtrtcCompileProgram mp_31"] == counts["mtrtcGetFatBin"] > 0
    for seed in range(3):
        with doubled.calls() as counts:
            check(session, seed=seed)
        assert counts["muLaunchKernel"] >= 2
        assert (counts["muStreamSynchronize"], counts["muMemAlloc_v2"]) == (1, 0)


@doubled.in_own_process(DOUBLE_DEVICES=2)
def test_threads_share_sessions_on_two_devices():
    def work(seed):
        for turn in range(12):
            check(sessions[(seed + turn // 6) % 2], rows=3 + turn // 4, seed=seed * 100 + turn)

    # Each device keeps a stream of its own for good.
    for index in range(2):
        load(device_id=index)
    with doubled.calls() as counts:
        sessions = [load(device_id=0), load(device_id=1)]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
        sessions.clear()
        gc.collect()
    assert counts["cuGraphLaunch"] > 0
    assert_all_is_freed(counts)


@doubled.in_own_process(DOUBLE_DEVICES=2)
def test_the_callers_context_stays_current():
    driver = ctypes.CDLL("libcuda.so.1")
    device, theirs, current = ctypes.c_int(), ctypes.c_void_p(), ctypes.c_void_p()
    driver.cuInit(0)
    driver.cuDeviceGet(ctypes.byref(device), 1)
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(theirs), device)
    driver.cuCtxPushCurrent_v2(theirs)

    session = load()
    for _ in range(3):
        check(session)
    del session

    driver.cuCtxPopCurrent_v2(ctypes.byref(current))
    assert current.value == theirs.value
    driver.cuCtxGetCurrent(ctypes.byref(current))
    assert current.value is None


@doubled.in_own_process(DOUBLE_DEVICES=2)
def test_tensors_move_between_devices_and_drivers():
    x = np.arange(48, dtype=np.float32).reshape(2, 24)
    value = lanner.OrtValue.ortvalue_from_numpy(x, "cuda", 0)
    for place in (("cuda", 0), ("cuda", 1), ("musa", 0), ("cuda", 0)):
        moved = lanner.OrtValue.ortvalue_from_shape_and_type(x.shape, x.dtype.type, *place)
        moved.update_inplace(value)
        value = moved
    np.testing.assert_array_equal(value.numpy(), x)


# Failures -----------------------------------------------------------------------------------------


def run_afresh():
    session = load()
    for seed in range(3):
        check(session, seed=seed)


def try_each_call(function, error):
    """Fail each call of `function` in turn, and give the messages. Nothing may leak."""
    with doubled.calls() as counts:
        run_afresh()
    assert counts[function] > 0
    messages = []
    for turn in range(1, counts[function] + 1):
        os.environ["DOUBLE_FAIL"] = f"{function} {error} {turn}"
        with doubled.calls() as failing:
            try:
                run_afresh()
            except (lanner.EPFail, lanner.RuntimeException) as failure:
                messages.append(str(failure))
            gc.collect()
        assert failing[f"{function} failed"] == 1
        assert_all_is_freed(failing)
    del os.environ["DOUBLE_FAIL"]
    return messages


@doubled.in_own_process()
def test_any_call_may_fail():
    run_afresh()
    memory = "out of memory (CUDA_ERROR_OUT_OF_MEMORY)"
    unknown = "unknown error (CUDA_ERROR_UNKNOWN)"
    for function, error, words in (
        ("cuMemAlloc_v2", 2, memory),
        ("cuMemAllocHost_v2", 2, f"allocating pinned memory failed: {memory}"),
        ("cuStreamCreate", 999, f"creating a stream failed: {unknown}"),
        ("cuMemcpyHtoDAsync_v2", 999, f"copying to the device failed: {unknown}"),
        ("cuMemcpyDtoHAsync_v2", 999, f"copying from the device failed: {unknown}"),
        ("cuLaunchKernel", 701, "launching a kernel failed with the driver's error 701"),
        ("cuGraphLaunch", 999, f"launching a graph failed: {unknown}"),
        ("cuStreamSynchronize", 700, "an illegal memory access was encountered"),
    ):
        messages = try_each_call(function, error)
        assert messages, function
        assert all(words in message and "cuda:0" in message for message in messages), messages


@doubled.in_own_process()
def test_a_graph_that_cannot_be_made_leaves_the_kernels_to_run_one_by_one():
    run_afresh()
    for function in (
        "cuStreamBeginCapture_v2",
        "cuStreamEndCapture",
        "cuGraphInstantiateWithFlags",
    ):
        assert try_each_call(function, 999) == []


@doubled.in_own_process(DOUBLE_MEMORY=8 << 20)
def test_a_session_outlives_inputs_that_are_too_large():
    session = load()
    for _ in range(2):
        check(session)
        check(session)
        with pytest.raises(lanner.RuntimeException, match=r"cuda:0.*out of memory"):
            check(session, rows=100_000)


@doubled.in_own_process(DOUBLE_NO_PTX=1)
def test_a_program_that_failed_is_tried_again():
    for request, words in (
        ("cuDevicePrimaryCtxRetain 999", "opening the GPU failed: unknown error"),
        ("nvrtcCreateProgram 1", r"NVRTC could not start a program \(error 1\)"),
        ("nvrtcCompileProgram 6", r"NVRTC could not compile it for sm_90 .*this was asked for"),
        ("nvrtcGetCUBIN 11", "NVRTC compiled it, but gave no code"),
        ("cuModuleLoadData 200", "loading the compiled kernels failed: device kernel image is"),
        ("cuModuleGetFunction 500", "named symbol not found"),
    ):
        os.environ["DOUBLE_FAIL"] = request
        with doubled.calls() as counts, pytest.raises(lanner.EPFail, match=words):
            run_afresh()
        started = counts["nvrtcCreateProgram"] - counts["nvrtcCreateProgram failed"]
        assert started == counts["nvrtcDestroyProgram"]
    del os.environ["DOUBLE_FAIL"]
    run_afresh()
