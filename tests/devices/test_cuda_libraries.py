"""What Lanner asks of cuBLASLt and cuDNN, and what it does without them, on their doubles."""

import gc
import itertools
import json
import shutil
from functools import partial

import numpy as np
import pytest

from lanner.capi.onnxruntime_pybind11_state import EPFail
from tests import support
from tests.devices import doubled, layers
from tests.devices.layers import CUDA, DTYPES, check

with_libraries = doubled.in_own_process(libraries=["compiler", "libraries"])

PADS = "pads = [1, 1, 1, 1]"
dense = partial(layers.dense, rows=5, depth=24, columns=16)
conv = partial(layers.conv, x=[2, 8, 5, 4], w=[6, 8, 3, 3], attributes=PADS)

# For each library: a layer, and the function that runs it.
LIBRARIES = {"cublaslt": (dense, "cublasLtMatmul"), "cudnn": (conv, "cudnnBackendExecute")}


def is_portable(step):
    return not step["kernel"].startswith(tuple(LIBRARIES))


def assert_all_is_freed(counts):
    for name in (
        *(
            f"cublasLt{kind}Create"
            for kind in ("", "MatrixLayout", "MatmulDesc", "MatmulPreference")
        ),
        "cudnnCreate",
        "cudnnBackendCreateDescriptor",
    ):
        assert counts[name] - counts[f"{name} failed"] == counts[name.replace("Create", "Destroy")]


def test_selftest_passes_through_both(tmp_path):
    log = tmp_path / "log"
    words = ["selftest", "--device", "cuda", "MatMul", "Gemm", "Conv"]
    result = doubled.lanner(*words, libraries=["compiler", "libraries"], DOUBLE_LOG=log)
    assert result.returncode == 0, result.stdout + result.stderr
    counts = doubled.read_log(log)
    for _, function in LIBRARIES.values():
        assert all(counts[f"{function} {form}"] for form in ("bare", "bias")), function
    assert_all_is_freed(counts)


@with_libraries
def test_an_epilogue_is_fused_as_far_as_a_library_can():
    for (library, (make, function)), dtype, bias, residual, activation in itertools.product(
        LIBRARIES.items(), DTYPES, [True, False], [True, False], layers.ACTIVATIONS
    ):
        fusable = {"none": [], "relu": ["relu"]}
        if library == "cublaslt" and dtype == "float16":
            fusable["tanh"] = ["gelu"]
        fused = ["bias"] * bias + fusable.get(activation, [])
        if library == "cudnn" and not (bias and activation in fusable):
            fused = []
        layer = make(dtype, bias=bias, residual=residual, activation=activation)
        with doubled.calls() as counts:
            assert check(layer, algorithm=library)["kernel"] == library
        assert counts[f"{function} {','.join(fused) or 'bare'}"] == counts[function] > 0


@with_libraries
def test_every_algorithm_that_is_offered_runs():
    pointwise = partial(conv, w=[6, 8, 1, 1], attributes="")
    for make, dtype in itertools.product([dense, conv, pointwise], DTYPES):
        layer = make(dtype, residual=True, activation="relu")
        offered = check(layer)["algorithms"].split()
        assert ("cublaslt_4" in offered) == (make is not conv)
        assert ("cudnn_apart_2" in offered) == (make is not dense)
        for algorithm in offered:
            assert check(layer, algorithm=algorithm)["kernel"] == algorithm


@with_libraries
def test_cublaslt_takes_the_strides_that_it_can():
    def swap(name, perm):
        return f"{name}t = Transpose<perm = {list(perm)}>({name})"

    for body, a, b, is_taken in [
        ("y = MatMul(a, b)", [3, 5, 7], [3, 7, 9], True),
        ("y = MatMul(a, b)", [5, 7], [3, 7, 9], True),
        ("y = MatMul(a, b)", [2, 3, 1, 8], [2, 3, 8, 1], True),
        ("y = MatMul(a, b)", [6, 1], [1, 4], True),
        ("y = Gemm<transA = 1, transB = 1, alpha = 0.5>(a, b)", [7, 5], [9, 7], True),
        (
            f"{swap('a', [1, 0, 2])} {swap('b', [1, 2, 0])} y = MatMul(at, bt)",
            [5, 3, 6],
            [4, 3, 6],
            True,
        ),
        ("y = MatMul(a, b)", [2, 1, 5, 7], [3, 7, 9], True),
        ("y = MatMul(a, b)", [3, 1, 5, 8], [2, 8, 4], True),
        (f"{swap('a', [0, 2, 1, 3])} y = MatMul(at, b)", [3, 5, 2, 6], [3, 2, 6, 8], True),
        ("y = MatMul(a, b)", [2, 1, 2, 5, 7], [3, 2, 7, 9], False),  # Three strides of the batch.
        (
            f"{swap('a', [2, 0, 1])} y = MatMul(at, b)",
            [5, 7, 3],
            [3, 7, 9],
            False,
        ),  # No stride of 1.
    ]:
        for dtype in DTYPES:
            step = check(layers.build(body, dtype, {"a": a, "b": b}), algorithm="cublaslt")
            assert is_portable(step) != is_taken, (body, a, b)


@with_libraries
def test_cudnn_takes_the_windows_that_it_can():
    for x, w, attributes, is_taken in [
        ([1, 3, 9, 8], [4, 3, 3, 2], "strides = [2, 1], dilations = [1, 2]", True),
        ([2, 6, 9], [4, 3, 3], "group = 2, pads = [2, 2]", True),
        ([1, 4, 3, 4, 5], [2, 4, 2, 3, 1], "pads = [0, 1, 0, 0, 1, 0]", True),
        ([1, 5, 4, 4], [5, 1, 3, 3], f"group = 5, {PADS}", True),
        ([1, 2, 8, 8], [3, 2, 3, 3], "strides = [2, 2], pads = [1, 1, 0, 0]", True),
        ([1, 2, 8, 8], [3, 2, 3, 3], "strides = [2, 2], pads = [0, 0, 1, 1]", False),
    ]:
        for dtype in DTYPES:
            step = check(layers.conv(dtype, x, w, attributes), algorithm="cudnn")
            assert is_portable(step) != is_taken, attributes


@with_libraries
def test_libraries_get_the_large_layers_unasked():
    large = {
        "cublaslt": [
            layers.dense("float32", 64, 128, 128),
            layers.conv("float16", [1, 64, 16, 16], [64, 64, 1, 1]),
        ],
        "cudnn": [layers.conv("float16", [1, 16, 24, 24], [16, 16, 3, 3], PADS)],
    }
    for library, each in large.items():
        assert [check(layer, runs=1)["kernel"] for layer in each] == [library] * len(each)
    assert check(large["cudnn"][0], runs=1, algorithm="tile64x32")["kernel"] == "tile64x32"

    strict = layers.conv("float32", [1, 16, 24, 24], [16, 16, 3, 3], PADS)
    assert is_portable(check(strict, runs=1))
    assert check(strict, runs=1, use_tf32=1, tolerance=2e-3)["kernel"] == "cudnn"

    depthwise = layers.conv("float16", [1, 64, 48, 48], [64, 1, 3, 3], f"group = 64, {PADS}")
    with doubled.calls() as counts:
        assert all(
            is_portable(check(each)) for each in (dense("float32"), conv("float32"), depthwise)
        )
    assert counts["cublasLtCreate"] == counts["cudnnCreate"] == 0


@with_libraries
def test_tf32_is_used_only_when_it_is_allowed():
    for library, (make, _) in LIBRARIES.items():
        layer = make("float32", activation="relu")
        check(layer, algorithm=library, use_tf32=0)
        check(layer, algorithm=library, use_tf32=1, tolerance=2e-3)
        with pytest.raises(AssertionError, match="Not equal to tolerance"):
            check(layer, algorithm=library, use_tf32=1)


@with_libraries
def test_an_epilogue_that_a_library_refuses_is_done_apart(monkeypatch):
    monkeypatch.setenv("DOUBLE_NO_FUSION", "1")
    for (library, (make, function)), dtype in itertools.product(LIBRARIES.items(), DTYPES):
        with doubled.calls() as counts:
            check(make(dtype, residual=True, activation="relu"), algorithm=library)
        assert counts[f"{function} bare"] == counts[function] > 0


@with_libraries
def test_a_failure_at_any_call_of_planning_is_survived(monkeypatch):
    for library, (make, function) in LIBRARIES.items():
        layer = make("float32", residual=True, activation="relu")
        [expected] = support.session(layer.model).run(None, layer.feeds)

        def run(layer=layer, library=library):
            session = support.session(layer.model, CUDA, settings={"algorithm": library})
            return session.run(None, layer.feeds)[0]

        with doubled.calls() as usual:
            run()
        names = [name for name in usual if name.lower().startswith(library) and " " not in name]
        # The last calls of these are the run's own.
        running = {"cublasLtMatmulDescSetAttribute": 1, function: 1}
        running |= {"cudnnBackendCreateDescriptor": 1, "cudnnBackendFinalize": 1}
        running |= {"cudnnBackendSetAttribute": 3}
        for name in (name for name in names if "Destroy" not in name):
            for call in range(usual[name] - running.get(name, 0)):
                monkeypatch.setenv("DOUBLE_FAIL", f"{name} 3 {call + 1}")
                with doubled.calls() as counts:
                    support.assert_close(run(), expected)
                assert counts[f"{name} failed"] == 1
                assert_all_is_freed(counts)
        monkeypatch.delenv("DOUBLE_FAIL")


@with_libraries
def test_a_failure_in_a_run_names_the_library(monkeypatch):
    for library, code, message in [
        ("cublaslt", 13, "cuBLASLt failed with CUBLAS_STATUS_EXECUTION_FAILED"),
        ("cudnn", 5000, "cuDNN failed with CUDNN_STATUS_EXECUTION_FAILED"),
    ]:
        make, function = LIBRARIES[library]
        monkeypatch.setenv("DOUBLE_FAIL", f"{function} {code}")
        with pytest.raises(EPFail, match=message):
            check(make("float32"), algorithm=library)


@with_libraries
def test_a_network_is_tuned_and_replayed_with_one_handle_of_each():
    rng = np.random.default_rng(0)
    shapes = {"w1": (8, 3, 3, 3), "w2": (8, 8, 1, 1), "b": (8,), "w3": (288, 10)}
    model = support.build(
        f"""(float[n, 3, 6, 6] x) => (y) {{
            first = Conv<{PADS}>(x, w1, b)
            hidden = Relu(first)
            second = Conv(hidden, w2, b)
            sum = Add(second, hidden)
            flat = Flatten(sum)
            y = MatMul(flat, w3)
        }}""",
        **{name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()},
    )
    for settings in {"algorithm": "cudnn"}, {"algorithm": "cublaslt"}, {"tune": "on"}:
        with doubled.calls() as counts:
            session = support.session(model, CUDA, fallback=False, settings=settings)
            for batch in 1, 3, 1:
                for _ in range(4):
                    feeds = {"x": rng.standard_normal((batch, 3, 6, 6), np.float32)}
                    with doubled.calls() as last:
                        [y] = session.run(None, feeds)
                    support.assert_close(y, support.session(model).run(None, feeds)[0])
                assert last["cuGraphLaunch"] == 1
                assert not any(name.startswith(("cublas", "cudnn")) for name in last)
            del session
            gc.collect()
        handles = sorted([counts["cublasLtCreate"], counts["cudnnCreate"]])
        assert handles == [int("tune" in settings), 1]
        assert_all_is_freed(counts)


@pytest.mark.parametrize(
    ("missing", "expected"),
    [
        (None, {"cublaslt", "cudnn"}),
        ("libcudnn.so.9", {"cublaslt"}),
        ("libcudnn_heuristic.so.9", {"cublaslt"}),  # Without either of these, cuDNN would abort.
        ("libcublasLt.so.12", set()),
    ],
)
def test_what_is_missing_is_done_without(tmp_path, missing, expected):
    doubled.environment()
    folder = shutil.copytree(doubled.DOUBLES / "libraries", tmp_path / "libraries")
    if missing:
        (folder / missing).unlink()
    layer = layers.conv("float32", [1, 64, 16, 16], [64, 64, 1, 1])
    (tmp_path / "model.onnx").write_bytes(layer.model.SerializeToString())
    words = ["profile", tmp_path / "model.onnx", "--device", "cuda", "--runs", "1", "--json"]
    result = doubled.lanner(
        *words, "--tune", libraries=["compiler", folder], DOUBLE_LOG=tmp_path / "log"
    )
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)
    counts = doubled.read_log(tmp_path / "log")
    assert {name for name, (_, function) in LIBRARIES.items() if counts[function]} == expected
