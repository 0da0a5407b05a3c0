"""What programs use of ONNX Runtime beyond sessions and arrays."""

import json
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading

import numpy as np
import onnx
import onnxruntime
import pytest

import lanner
from tests import support

NEGATE = support.build("(float[batch, n] x) => (float[batch, n] y) { y = Neg(x) }")
ENDLESS = support.build(
    """(bool go, float v) => (float y) { y = Loop(, go, v) <body = b (int64 i, bool c, float w)
       => (bool c, float w) {}> }"""
)
FOREVER = {"go": np.array(True), "v": np.array(0, "f4")}
X = np.float32([[1, 2, 3]])
both = pytest.mark.parametrize("engine", [lanner, onnxruntime], ids=lambda each: each.__name__)


@both
def test_terminate_refuses_runs_until_it_is_cleared(engine):
    session, options = engine.InferenceSession(NEGATE.SerializeToString()), engine.RunOptions()
    options.add_run_config_entry("key", "value")
    options.terminate = True
    with pytest.raises(Exception, match="terminate flag"):
        session.run(None, {"x": X}, options)
    options.terminate = False
    assert session.run(None, {"x": X}, options)[0].tolist() == (-X).tolist()
    assert options.get_run_config_entry("key") == "value"


def test_terminate_and_ctrl_c_stop_an_endless_loop():
    session, options = support.session(ENDLESS), lanner.RunOptions()
    threading.Timer(0.05, setattr, (options, "terminate", True)).start()
    with pytest.raises(lanner.Fail, match="terminate flag"):
        session.run(None, FOREVER, options)
    assert session.run(None, FOREVER | {"go": False})[0] == 0

    script = "import lanner, sys\nsession = lanner.InferenceSession(sys.stdin.buffer.read())\n"
    script += "import os, signal, threading\n"
    script += "threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()\n"
    script += "session.run(None, {'go': True, 'v': 0})"
    words = [sys.executable, "-c", script]
    done = subprocess.run(
        words, input=ENDLESS.SerializeToString(), capture_output=True, timeout=120
    )
    assert done.returncode == -signal.SIGINT
    assert b"KeyboardInterrupt" in done.stderr


def test_run_async():
    session, replies = support.session(NEGATE), queue.Queue()
    for at in range(8):
        session.run_async(None, {"x": at * X}, lambda *reply: replies.put(reply), at)
    for results, at, error in (replies.get(timeout=60) for _ in range(8)):
        assert (results[0].tolist(), error) == ((-at * X).tolist(), "")
    session.run_async(["y"], {"x": X[0]}, lambda *reply: replies.put(reply), None)
    results, _, error = replies.get(timeout=60)
    assert not results and '"x"' in error
    with pytest.raises(ValueError, match='needs "x"'):
        session.run_async(None, {}, print, None)


@pytest.mark.parametrize("is_described", [False, True])
def test_metadata_is_onnx_runtimes(is_described):
    model = onnx.load_from_string(NEGATE.SerializeToString())
    if is_described:
        model.producer_name, model.domain, model.doc_string = "maker", "com.example", "é\nb"
        model.model_version, model.graph.doc_string = 3, "inner"
        onnx.helper.set_model_props(model, {"character": "a\nb\n", "empty": ""})
    source = model.SerializeToString()
    theirs = onnxruntime.InferenceSession(source).get_modelmeta()
    for each in (source, lanner.Graph.load(source)):
        ours = vars(lanner.InferenceSession(each).get_modelmeta())
        assert ours == {name: getattr(theirs, name) for name in ours}


@both
def test_free_sizes_are_overridden(engine):
    model, options = onnx.load_from_string(NEGATE.SerializeToString()), engine.SessionOptions()
    model.graph.input[0].type.tensor_type.shape.dim[1].denotation = "DATA_FEATURE"
    options.add_free_dimension_override_by_name("batch", 1)
    options.add_free_dimension_override_by_name("absent", 9)
    options.add_free_dimension_override_by_denotation("data_feature", 3)
    session = engine.InferenceSession(model.SerializeToString(), options)
    assert session.get_inputs()[0].shape == session.get_outputs()[0].shape == [1, 3]
    with pytest.raises(engine.capi.onnxruntime_pybind11_state.InvalidArgument):
        session.run(None, {"x": np.tile(X, (2, 1))})


@both
def test_a_chrome_trace(engine, tmp_path):
    options = engine.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "trace")
    session = engine.InferenceSession(NEGATE.SerializeToString(), options)
    for _ in range(2):
        session.run(None, {"x": X})
    assert session.get_profiling_start_time_ns() > 0
    with open(session.end_profiling()) as file:
        events = json.load(file)
    runs = [each for each in events if each["name"] == "model_run"]
    nodes = [each for each in events if each["name"].endswith("_kernel_time")]
    for run, node in zip(runs, nodes, strict=True):
        assert (node["ph"], node["cat"], node["args"]["op_name"]) == ("X", "Node", "Neg")
        assert run["ts"] <= node["ts"] <= node["ts"] + node["dur"] <= run["ts"] + run["dur"] + 1
    assert len(runs) == 2
    assert engine.InferenceSession(NEGATE.SerializeToString()).end_profiling() == ""


@both
def test_raw_pointers(engine):
    session, y = engine.InferenceSession(NEGATE.SerializeToString()), np.zeros_like(X)
    binding = engine.IOBinding(session)
    binding.bind_input("x", "cpu", 0, np.float32, X.shape, X.ctypes.data)
    binding.bind_output("y", "cpu", 0, onnx.TensorProto.FLOAT, y.shape, y.ctypes.data)
    session.run_with_iobinding(binding)
    assert y.tolist() == (-X).tolist()


def test_an_impossible_pointer_is_refused():
    binding = support.session(NEGATE).io_binding()
    for device, address in ("cpu", 0), ("cpu", X.ctypes.data + 1), ("cuda", X.ctypes.data):
        with pytest.raises(RuntimeError):
            binding.bind_input("x", device, 0, np.float32, X.shape, address)


def test_dlpack_shares_memory_both_ways():
    array = X.copy()
    for source in (array, array.__dlpack__(), onnxruntime.OrtValue.ortvalue_from_numpy(array)):
        value = lanner.OrtValue.from_dlpack(source)
        assert value.data_ptr() == array.ctypes.data
        assert support.session(NEGATE).run(None, {"x": value})[0].tolist() == (-X).tolist()
    value = lanner.OrtValue.ortvalue_from_numpy(array)
    assert np.shares_memory(np.from_dlpack(value), array)
    assert onnxruntime.OrtValue.from_dlpack(value).data_ptr() == array.ctypes.data
    assert lanner.OrtValue.from_dlpack(array[:, ::2]).numpy().tolist() == [[1, 3]]


@pytest.mark.parametrize("form", ["path", "bytes", "graph"])
def test_a_session_is_pickled_with_its_options(form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(NEGATE, "model.onnx")
    options = lanner.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_free_dimension_override_by_name("n", 3)
    options.add_session_config_entry("key", "value")
    model = {
        "path": "model.onnx",
        "bytes": NEGATE.SerializeToString(),
        "graph": lanner.Graph.load("model.onnx"),
    }[form]
    pickled = pickle.dumps(lanner.InferenceSession(model, options, [support.PROVIDERS[1]]))
    monkeypatch.chdir("/")
    session = pickle.loads(pickled)
    assert session.run(None, {"x": X})[0].tolist() == (-X).tolist()
    assert session.get_inputs()[0].shape == ["batch", 3]
    assert session.get_providers()[0] == support.PROVIDERS[1]
    assert session.get_session_options().get_session_config_entry("key") == "value"
    assert pickle.loads(pickle.dumps(lanner.RunOptions())).terminate is False


ALIASED = """
import importlib.metadata, subprocess, sys
import lanner, onnxruntime, onnxruntime.backend
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument, NotImplemented
from onnxruntime.transformers.io_binding_helper import TypeHelper
assert onnxruntime.InferenceSession is lanner.InferenceSession
assert InvalidArgument is lanner.InvalidArgument
assert TypeHelper.ort_type_to_numpy_type("tensor(float)").__name__ == "float32"
print(importlib.metadata.version("onnxruntime"), sys.argv[1:], flush=True)
subprocess.run([sys.executable, "-c", "import onnxruntime; print(onnxruntime.__version__)"])
sys.exit(5)
"""


def test_the_alias_reaches_children_and_leaves_the_real_one(tmp_path):
    def start(*words):
        command = [sys.executable, "-m", "lanner.as_onnxruntime", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "app.py").write_text(ALIASED)
    for words in (["python", "app.py"], ["app.py"], ["env", sys.executable, "app.py"]):
        done = start(*words, "a b")
        assert (done.returncode, done.stdout) == (5, "1.32.0+lanner ['a b']\n1.32.0+lanner\n")
    assert "lanner" not in onnxruntime.__version__ + os.path.basename(onnxruntime.__path__[0])
    assert start("no-such-command").returncode == 127
    assert start().returncode == 2
