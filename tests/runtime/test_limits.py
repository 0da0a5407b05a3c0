"""What a small file can ask of the loader, the cap on memory, and weights that stay in the file."""

import contextlib
import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import lanner
from tests import support
from tests.passes.rewriting import build


@contextlib.contextmanager
def memory_limit(mebibytes):
    lanner.set_memory_limit(mebibytes << 20)
    try:
        yield
    finally:
        lanner.set_memory_limit(None)


def test_a_run_past_the_cap_fails_and_the_session_lives_on():
    session = support.session(build("int64[1] n", "z = ConstantOfShape(n) y = Exp(z)"))
    with memory_limit(256):
        with pytest.raises(lanner.RuntimeException, match="out of memory"):
            session.run(None, {"n": np.int64([1 << 27])})
        assert session.run(None, {"n": np.int64([2])})[0].tolist() == [1, 1]


def test_a_growing_cache_counts_toward_the_cap():
    model = build("float[1,n,1048576] past, float[1,8,1048576] x", "y = Concat<axis=1>(past, x)")
    state, feeds = lanner.State(support.session(model), {"y": "past"}), {}
    feeds["x"] = np.zeros((1, 8, 1 << 20), np.float32)
    with memory_limit(256), pytest.raises(lanner.RuntimeException, match="out of memory"):
        for _ in range(10):
            state.run([], feeds)


@pytest.mark.parametrize("size", [0, -1])
def test_a_cap_must_be_positive(size):
    with pytest.raises(ValueError, match="positive number of bytes"):
        lanner.set_memory_limit(size)


def test_folded_constants_have_a_total():
    """Each is small enough to fold, and together they would take 2 GB."""
    body = "s0 = Identity(x)"
    for i in range(2000):
        body += f" c{i} = ConstantOfShape<value = float[1] {{{i}}}>(n) s{i + 1} = Add(s{i}, c{i})"
    with memory_limit(256):
        session = support.session(build("float x", body, "s2000", n=np.int64([1 << 18])))
        assert set(session.run(None, {"x": np.float32(0)})[0]) == {sum(range(2000))}


@pytest.mark.parametrize(
    "node",
    [
        "Conv<pads = [250, 250, 250, 250]>(c, c)",
        "MaxPool<kernel_shape = [500, 500], pads = [250, 250, 250, 250]>(c)",
        'Einsum<equation = "abcd,efgh,ijkl->">(c, c, c)',
        f"Sum({'one, ' * 100_000}c)",
        "Conv<pads = [16500, 16500, 16500, 16500]>(empty, hollow)",
    ],
    ids=lambda node: node[:8],
)
def test_hours_of_arithmetic_on_constants_are_left_to_the_run(node):
    shapes = {"c": [1, 1, 500, 500], "one": [1], "empty": [1, 0, 1, 1]}
    shapes["hollow"] = [1, 0, 32768, 32768]
    constants = " ".join(f"{name} = ConstantOfShape(${shape})" for name, shape in shapes.items())
    model = build("float x", f"{constants} y = {node}")
    assert [port.name for port in support.session(model).get_outputs()] == ["y"]
    simplified = lanner.Graph.load(model.SerializeToString()).simplify()
    assert simplified.outputs[0].producer is not None


def test_sparse_tensors_have_a_total():
    model = build("float x", "y = Add(small, large)")
    for name, size in (("small", 1 << 10), ("large", 1 << 29)):
        values, indices = numpy_helper.from_array(np.float32([1]), name), np.int64([0])
        sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(indices), [size])
        model.graph.sparse_initializer.append(sparse)
    with pytest.raises(lanner.NotImplemented, match="over 2 GB when dense"):
        support.session(model)


def test_doubling_functions_are_refused_before_they_are_made():
    text = '<ir_version: 10, opset_import: ["": 21, "a": 1]> m (float x) => (y) { y = a.F0(x) }'
    for i in range(41):
        body = f"b = a.F{i + 1}(x) y = a.F{i + 1}(b)" if i < 40 else "y = Neg(x)"
        text += f'<domain: "a", opset_import: ["": 21, "a": 1]> F{i} (x) => (y) {{ {body} }}'
    with memory_limit(128), pytest.raises(lanner.NotImplemented, match="stand for more than"):
        support.session(onnx.parser.parse_model(text))


@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize("shared", [False, True])
def test_weights_stay_in_the_file_only_on_request(tmp_path, external, shared):
    table = np.arange(1 << 16, dtype=np.float32).reshape(-1, 64)
    model = build(
        "int64[n] x", "h = Gather(t, x) y = MatMul(h, w)", t=table, w=np.eye(64, dtype="f")
    )
    path = tmp_path / "ein Modell, модель.ONNX"
    onnx.save(model, path, "protobuf", save_as_external_data=external, location="weights")
    options = lanner.SessionOptions()
    options.add_session_config_entry("lanner.share_weights", str(int(shared)))
    session = lanner.InferenceSession(path, options)
    assert (str(tmp_path) in Path("/proc/self/maps").read_text()) == shared
    np.testing.assert_array_equal(session.run(None, {"x": np.int64([9])})[0], table[9:10])

    if external:
        with open(tmp_path / "weights", "r+b") as file:
            file.write(bytes(os.path.getsize(file.name)))
        assert session.run(None, {"x": np.int64([9])})[0].any() != shared
    del session
    assert str(tmp_path) not in Path("/proc/self/maps").read_text()
