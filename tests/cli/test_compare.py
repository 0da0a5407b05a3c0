"""`lanner compare`."""

import json
import os

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def python(shell):
    shell.environment |= {
        # A sanitized extension needs these in any Python that imports it.
        **{name: os.environ.get(name, "") for name in ("LD_PRELOAD", "ASAN_OPTIONS")},
        "TMPDIR": str(shell.folder / "temporary"),
    }
    (shell.folder / "temporary").mkdir()
    yield
    assert not list((shell.folder / "temporary").iterdir())


def test_engines_that_agree(shell, digits):
    words = "compare", digits / "digits.onnx", digits / "sample.npy", "--threads", "1"
    text = shell.text(*words)
    assert all(each in text for each in ("Latency", "Load time", "Peak memory", "answers agree"))
    report = shell.json(*words)
    assert report["agree"] and report["divergence"] is None
    assert 0 <= report["differences"]["probabilities"] < 1e-5
    for figures in report["engines"].values():
        assert min(figures["run_seconds"], figures["load_seconds"], figures["peak_bytes"]) > 0


def test_the_first_node_that_diverges_is_named(shell):
    model = shell.model(
        """(float[n, 9] x, string[1] t) => (float[n, 9] y, string[1] u) {
            a = Relu(x) b = Sin(a) u = Identity(t) c = Mul(b, w) noise = RandomNormalLike(c)
            d = Add(noise, a) e = Tanh(d) y = Neg(e) }""",
        w=np.float32(3),
    )
    done = shell.start("compare", model, "--dim", "n=4", "--json")
    assert done.returncode == 3
    report = json.loads(done.stdout)
    assert report["differences"]["u"] == 0 < report["differences"]["y"]
    assert (report["divergence"]["node"], report["divergence"]["operator"]) == (
        "noise",
        "RandomNormalLike",
    )
    assert 'diverge at node "noise"' in shell.start("compare", model).stdout


def test_what_stops_a_comparison_is_said(shell, relu):
    assert "takes a number" in shell.error(2, "compare", relu, "--tolerance", "tight")
    model = shell.model("(double[2] x) => (double[2] y) { y = Atanh(x) }")
    assert "ONNX Runtime cannot run the model" in shell.error(1, "compare", model, "--json")
    shell.environment["LANNER_PYTHON"] = "absent"
    assert "cannot run absent" in shell.error(1, "compare", model, "--json")


def test_serve_says_what_it_needs(shell, relu):
    assert "--max-batch" in shell.text("serve", "--help")
    assert "lanner[serve]" in shell.error(1, "serve", relu)
    assert "a name of its own" in shell.error(2, "serve", relu, relu)
