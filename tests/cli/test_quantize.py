"""`lanner quantize`."""

import json

import numpy as np
import pytest

import lanner
from tests.ops.tensors import sample


@pytest.fixture
def layer(shell):
    graph = """(float[n, 64] x, float[n, 32] skip) => (float[n, 32] y)
               { h = MatMul(x, w) y = Add(h, skip) }"""
    return shell.model(graph, w=sample((64, 32)))


def test_the_report_is_that_of_the_python_function(shell, layer):
    samples = [{"x": sample((4, 64), seed=at), "skip": sample((4, 32))} for at in range(2)]
    for at, feeds in enumerate(samples):
        (shell.folder / f"sample {at}").mkdir()
        for name, array in feeds.items():
            shell.array(f"sample {at}/{name}.npy", array)
    words = "quantize", layer, "out.onnx", "sample 0", "sample 1", "--to", "static", "--json"
    done = shell.start(*words)
    assert done.stderr.splitlines() == ["calibrating 100%", "rounding 100%", "comparing 100%"]
    found = json.loads(done.stdout)
    report = lanner.quantize(shell.folder / layer, shell.folder / "same.onnx", "static", samples)
    assert (found["bytes_before"], found["bytes_after"]) == (8192, report.bytes_after)
    assert found["errors"] == pytest.approx(report.errors, rel=1e-4)
    assert (shell.folder / "out.onnx").read_bytes() == (shell.folder / "same.onnx").read_bytes()


def test_in_place_with_seeded_inputs(shell, layer):
    done = shell.start("quantize", layer, layer, "--to", "int4", "--block-size", "64")
    assert done.returncode == 0, done.stderr
    assert "seeded inputs" in done.stdout
    assert "8.2 kB of weights became 1.2 kB" in done.stdout
    assert "MatMulNBits" in shell.text("print", layer)


def test_the_digits_are_still_read(shell, digits):
    words = digits / "digits.onnx", "out.onnx", digits / "sample.npy", "--to", "static"
    assert shell.start("quantize", *words).returncode == 0
    assert np.argmax(shell.outputs("out.onnx", digits / "sample.npy")["probabilities"]) == 7


def test_refusals(shell, layer):
    (shell.folder / "empty").mkdir()
    for words, message in [
        (["--to", "static"], "list samples after OUT"),
        (["--to", "fp8"], "one of: float16, int8"),
        (["--accuracy-level", "2"], "one of: 0, 4"),
        (["empty"], "has no x.npy"),
    ]:
        assert message in shell.error(2, "quantize", layer, "out.onnx", *words)
    assert not (shell.folder / "out.onnx").exists()
