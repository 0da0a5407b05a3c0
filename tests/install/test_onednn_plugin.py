"""The oneDNN plug-in, built as a vendor would build one: against an installed Lanner."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest

from tests import support

# A plug-in stays for good, so it is loaded in a process of its own.
RUNNER = """
import json, os, sys
import numpy as np
import lanner

folder, threads = sys.argv[1:]
before = len(os.listdir("/proc/self/task"))
options = lanner.SessionOptions()
options.intra_op_num_threads = int(threads)
session = lanner.InferenceSession(f"{folder}/model.onnx", options, ["DnnlExecutionProvider"])
results = [session.run(None, {"x": x})[0] for x in np.load(f"{folder}/inputs.npz").values()]
new_threads = len(os.listdir("/proc/self/task")) - before
np.savez(f"{folder}/results.npz", *results)
steps = session._profile({"x": np.load(f"{folder}/inputs.npz")["arr_0"]})
print(json.dumps({"steps": steps, "new_threads": new_threads}))
"""


def configure(settings, source, folder, *options):
    words = [settings["CMAKE_COMMAND"], "-S", source, "-B", folder, *options]
    return subprocess.run(words, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def plugin(run, prefix, settings, checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("onednn")
    source = shutil.copytree(checkout / "plugins", folder / "source") / "onednn"
    done = configure(settings, source, folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    lack = re.search(r"oneDNN.* is not (installed|supported)", done.stderr)
    support.require(not lack, lack and lack[0])
    assert done.returncode == 0, done.stderr
    run(settings["CMAKE_COMMAND"], "--build", folder / "build")
    return folder / "build/liblanner_onednn.so"


@pytest.fixture
def run_model(run, plugin, build, tmp_path):
    """Hold a model's results to the reference's, and give the runner's report."""

    def run_one(model, *inputs, threads=0):
        onnx.save(model, tmp_path / "model.onnx")
        np.savez(tmp_path / "inputs.npz", *inputs)
        paths = {"LANNER_PLUGINS": plugin, "PYTHONPATH": build / "python"}
        report = run(sys.executable, "-c", RUNNER, tmp_path, str(threads), **paths)
        reference = support.session(model, "ReferenceExecutionProvider", optimize="none")
        for x, result in zip(inputs, np.load(tmp_path / "results.npz").values(), strict=True):
            support.assert_close(result, reference.run(None, {"x": x})[0])
        return json.loads(report)

    return run_one


def seeded(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype(np.float32)


def test_it_shares_one_symbol_with_lanner(run, plugin, settings):
    listing = run(settings["CMAKE_NM"], "-D", plugin)
    assert re.findall(r"(\w) (lnr_\w+)", listing) == [("T", "lnr_plugin_entry")]
    assert b"liblanner.so" not in plugin.read_bytes()


def test_another_version_is_refused(prefix, settings, checkout, tmp_path):
    header = tmp_path / "include/oneapi/dnnl/dnnl_version.h"
    header.parent.mkdir(parents=True)
    header.write_text("#define DNNL_VERSION_MAJOR 3\n\n#define DNNL_VERSION_MINOR 1\n")
    found = [f"-DDNNL_INCLUDE_DIR={tmp_path / 'include'}", "-DDNNL_LIBRARY=dnnl"]
    source = checkout / "plugins/onednn"
    done = configure(settings, source, tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}", *found)
    assert done.returncode != 0
    assert "oneDNN 3.1 is not supported" in done.stderr


def test_selftest(run, prefix, plugin):
    words = ["selftest", "--plugin", plugin, "--device", "onednn"]
    table = run(
        prefix / "bin/lanner", *words, OMP_WAIT_POLICY="passive"
    )  # Other tests are running.
    assert re.search(r"^lanner\.Conv +ok", table, re.M)
    assert "untested" not in table


def test_a_network_is_split_with_the_cpu(run_model):
    model = support.build(
        """(float[n, 3, h, w] x) => (y) {
            a = Conv<pads = [1, 1, 1, 1]>(x, first, bias)
            b = Relu(a)
            c = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(b)
            d = Sin(c)
            e = Conv<pads = [1, 1, 1, 1]>(d, second)
            f = Add(e, d)
            g = HardSwish(f)
            i = GlobalAveragePool(g)
            j = Flatten(i)
            k = Gemm<transB = 1>(j, last)
            y = Softmax(k)
        }""",
        first=seeded(32, 3, 3, 3),
        bias=seeded(32),
        second=seeded(32, 32, 3, 3) / 8,
        last=seeded(10, 32) / 4,
    )
    steps = run_model(model, seeded(2, 3, 12, 10), seeded(1, 3, 7, 31))["steps"]
    work = [step for step in steps if not step["operator"].endswith("load")]
    assert [step["operator"] for step in work if step["device"] == "cpu"] == ["Sin"]
    operators = [step["operator"] for step in work if step["device"] == "onednn:0"]
    assert operators.count("lanner.Conv") == 2
    assert not {"Relu", "Add", "HardSwish"} & set(operators)


@pytest.mark.parametrize("threads", [1, 3])
def test_threads(run_model, threads):
    model = support.build(
        "(float[1, 16, 64, 64] x) => (y) { y = Conv(x, w) }", w=seeded(16, 16, 3, 3)
    )
    report = run_model(model, seeded(1, 16, 64, 64), threads=threads)
    assert report["new_threads"] == threads - 1


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Conv<pads = [2, 0, 0, 1]>(x, w, b)",
        "y = MaxPool<kernel_shape = [2, 2], pads = [1, 1, 1, 1]>(x)",
        "y = AveragePool<kernel_shape = [2, 2], pads = [1, 1, 1, 1]>(x)",
        "y = GlobalAveragePool(x)",
        "t = Transpose<perm = [0, 1, 3, 2]>(x) p = MatMul(t, x) y = Sigmoid(p)",
    ],
)
def test_an_empty_input_still_gives_an_output(run_model, nodes):
    model = support.build(
        f"(float[2, 3, h, 4] x) => (y) {{ {nodes} }}", w=seeded(5, 3, 2, 2), b=seeded(5)
    )
    steps = run_model(model, seeded(2, 3, 0, 4), seeded(2, 3, 3, 4))["steps"]
    assert not [
        step for step in steps if step["device"] == "cpu" and "load" not in step["operator"]
    ]
