"""`lanner.quantize` writes valid files that both engines run, and reports on them truly."""

import numpy as np
import onnx
import onnxruntime
import pytest

import lanner
from tests import support
from tests.ops.tensors import sample

# The most of the weights' bytes that is left, and the most error.
METHODS = {
    "float16": (0.52, 1e-3),
    "int8": (0.33, 0.02),
    "int4": (0.33, 0.2),
    "dynamic": (0.33, 0.04),
    "static": (0.33, 0.06),
}


def weights(*shape, seed=0):
    return sample(shape, seed=seed) / np.float32(np.sqrt(np.prod(shape) / shape[0]))


def convolutional():
    model = support.build(
        """(float[n, 3, 12, 12] x) => (float[n, 10] y) {
            a = Conv<pads=[1, 1, 1, 1]>(x, w1, b) r = Relu(a) p = MaxPool<kernel_shape=[2, 2]>(r)
            d = Conv<pads=[1, 1, 1, 1], group=32>(p, w2, b) e = Conv(d, w3)
            s = Add(e, p) t = Relu(s) g = GlobalAveragePool(t) f = Flatten(g)
            y = Gemm<transB=1>(f, w4, c)
        }""",
        opset=13,
        w1=weights(32, 3, 3, 3),
        w2=weights(32, 1, 3, 3),
        w3=weights(32, 32, 3, 3).sum((2, 3), keepdims=True),
        w4=weights(10, 32),
        b=sample((32,)) / 4,
        c=sample((10,)),
    )
    return model, [{"x": sample((2, 3, 12, 12), seed=seed)} for seed in range(4)]


def tied():
    model = support.build(
        """(int64[n, length] x) => (float[n, length, 200] y) {
            e = Gather(table, x) h = MatMul(e, w) t = Tanh(h) u = MatMul(t, w)
            turned = Transpose(table) y = MatMul(u, turned)
        }""",
        opset=17,
        table=sample((200, 72)),
        w=weights(72, 72),
    )
    return model, [{"x": np.arange(seed, 200, 5).reshape(2, -1)} for seed in range(3)]


def error_of(engine, path, exact, samples):
    session = engine.InferenceSession(str(path), providers=["CPUExecutionProvider"])
    found = np.stack([session.run(None, feeds)[0] for feeds in samples])
    return np.linalg.norm(found - exact) / np.linalg.norm(exact)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("network", [convolutional, tied])
def test_both_engines_run_the_file(network, method, tmp_path):
    (model, samples), path, calls = network(), tmp_path / "small.onnx", []
    report = lanner.quantize(
        model.SerializeToString(),
        path,
        method,
        iter(samples),
        progress=lambda *at: calls.append(at),
    )
    onnx.checker.check_model(path, full_check=True)
    exact = np.stack([support.session(model).run(None, feeds)[0] for feeds in samples])
    share, most_error = METHODS[method]
    assert report.errors["y"] == pytest.approx(error_of(lanner, path, exact, samples), rel=1e-3)
    assert 0 < report.errors["y"] < most_error
    assert error_of(onnxruntime, path, exact, samples) < most_error
    assert report.bytes_before == sum(len(each.raw_data) for each in model.graph.initializer)
    assert report.bytes_after == sum(
        len(each.raw_data) for each in onnx.load(path).graph.initializer
    )
    # Small layers pay more for their scales, and a tied table gets a second set of codes.
    assert report.bytes_after < 2 * share * report.bytes_before
    ends = [stage for stage, done, total in calls if done == total]
    assert ends == ["calibrating"] * (method == "static") + ["rounding", "comparing"]


@pytest.mark.parametrize("method", ["float16", "int8", "int4", "dynamic"])
def test_a_shared_matrix_is_stored_once(method, tmp_path):
    body = "(float[n, 256] x) => (float[n, 256] y) { h = MatMul(x, w) y = MatMul(h, w) }"
    model = support.build(body, w=weights(256, 256)).SerializeToString()
    report = lanner.quantize(model, tmp_path / "small.onnx", method)
    assert report.bytes_after < METHODS[method][0] * report.bytes_before
    assert report.errors == {}


def test_a_static_network_runs_on_integers(tmp_path):
    model, samples = convolutional()
    lanner.quantize(model.SerializeToString(), tmp_path / "small.onnx", "static", samples)
    steps = support.steps(support.session(tmp_path / "small.onnx"), samples[0])
    assert sum(step["kernel"].startswith("int8") for step in steps) == 5
    assert "Add" not in [step["operator"] for step in steps]


def test_no_sum_of_two_products_can_saturate(tmp_path):
    body = "(float[n, 64] x) => (float[n, 8] y) { y = MatMul(x, w) }"
    model = support.build(body, w=1 + weights(64, 8) / 9).SerializeToString()
    lanner.quantize(model, tmp_path / "small.onnx", "dynamic")
    arrays = map(onnx.numpy_helper.to_array, onnx.load(tmp_path / "small.onnx").graph.initializer)
    (codes,) = (each.astype(int) for each in arrays if each.ndim == 2)
    assert 126 <= np.abs(codes[1:] + codes[:-1]).max() <= 128


@pytest.mark.parametrize("method", ["float16", "int4", "dynamic"])
def test_the_branches_of_a_merged_model(method, tmp_path):
    model = support.build(
        """(float[n, 64] x, bool first) => (float[n, 64] y) { y = If(first) <
            then_branch = one () => (float[n, 64] a) { a = MatMul(x, w) },
            else_branch = two () => (float[n, 64] b) { r = Relu(x) b = MatMul(r, w) } > }""",
        w=weights(64, 64),
    )
    samples = [{"x": sample((3, 64)), "first": np.array(flag)} for flag in (True, False)]
    path = tmp_path / "small.onnx"
    assert lanner.quantize(model.SerializeToString(), path, method, samples).errors["y"] > 0
    exact = np.stack([support.session(model).run(None, feeds)[0] for feeds in samples])
    assert error_of(onnxruntime, path, exact, samples) < METHODS[method][1]


def test_extreme_weights_lose_nothing(tmp_path):
    w, bias = weights(4, 8, 3, 3), np.float32([1, 500, -2, 0])
    w[1], w[3] = 1e-30 * w[1], 0  # A dead channel's bias must still fit int32.
    body = "(float[1, 8, 3, 3] x) => (float[1, 4, 1, 1] y) { y = Conv(x, w, b) }"
    model, feeds = support.build(body, w=w, b=bias), {"x": sample((1, 8, 3, 3))}
    report = lanner.quantize(model.SerializeToString(), tmp_path / "small.onnx", "static", feeds)
    assert report.errors["y"] < 1e-3
    with pytest.raises(lanner.NotImplemented, match="no float32 weights"):
        lanner.quantize(support.build(body, w=1e9 * w, b=bias).SerializeToString(), "no", "float16")


def test_refusals_write_nothing(tmp_path):
    (model, samples), path = convolutional(), tmp_path / "small.onnx"
    source = lanner.Graph.load(model.SerializeToString())

    def interrupt(*_):
        raise KeyboardInterrupt

    for arguments, error, message in [
        ({"method": "int3"}, lanner.InvalidArgument, "one of: float16, int8, int4, dynamic"),
        ({"method": "static"}, lanner.InvalidArgument, "needs typical inputs"),
        ({"block_size": 33}, lanner.InvalidArgument, "one of: 16, 32"),
        ({"method": "static", "samples": [{}]}, ValueError, 'needs "x"'),
        ({"samples": samples, "progress": interrupt}, KeyboardInterrupt, None),
    ]:
        with pytest.raises(error, match=message):
            lanner.quantize(source, path, **arguments)
    assert not path.exists()
