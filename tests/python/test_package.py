"""Tests the package's own names and functions, and what importing it costs."""

import ctypes
import pickle
import re
import subprocess
import sys
from pathlib import Path

import onnxruntime
import pytest

import lanner
from lanner.capi import onnxruntime_pybind11_state as state

ROOT = Path(__file__).parents[2]


def test_every_public_name_is_one_of_onnx_runtime_or_is_listed():
    # A module that has to be imported by itself appears here once another test has done so.
    public = {name for name in dir(lanner) if not name.startswith("_")} - {"backend"}
    assert public == {*lanner.__all__, "NotImplemented", "capi"}
    theirs = {*dir(onnxruntime), *dir(onnxruntime.capi.onnxruntime_pybind11_state)}
    assert public - theirs == {
        *("Dim", "Graph", "Node", "Value", "nn"),
        *("QuantizationReport", "State", "quantize", "set_memory_limit"),
    }


@pytest.mark.parametrize(
    "name", ["IOBinding", "InferenceSession", "NodeArg", "OrtValue", "SessionOptions"]
)
def test_every_public_member_is_one_of_onnx_runtime(name):
    public = {member for member in dir(getattr(lanner, name)) if not member.startswith("_")}
    assert public - {"add_operator"} <= set(dir(getattr(onnxruntime, name)))


@pytest.mark.parametrize("name", state.__all__)
def test_an_exception_has_two_homes_and_can_leave_a_worker_process(name):
    exception = getattr(state, name)
    assert exception is getattr(lanner, name)
    assert issubclass(exception, lanner.Fail)
    copied = pickle.loads(pickle.dumps(exception("why")))
    assert (type(copied), copied.args) == (exception, ("why",))


def test_the_example_in_the_docs_runs(monkeypatch, capsys):
    example = re.search(r"(?s)```python\n(.+?)```", (ROOT / "docs" / "python.md").read_text())[1]
    monkeypatch.chdir(ROOT)
    exec(example, {})
    exec(example.replace("lanner", "onnxruntime"), {})
    ours, theirs = capsys.readouterr().out.split()
    assert ours == theirs


def test_the_version_is_the_headers():
    header = ROOT / "include" / "lanner" / "lanner.h"
    assert lanner.__version__ == re.search(r'LNR_VERSION "(.+)"', header.read_text())[1]


def test_only_accelerators_come_before_the_cpu():
    host = ["CPUExecutionProvider", "ReferenceExecutionProvider"]
    backends = dict(lanner._native.backends())
    *accelerators, cpu, reference = lanner.get_available_providers()
    assert [cpu, reference] == host
    for provider in accelerators:
        device = lanner._native.device_find(backends[provider])
        assert lanner._native.device_property(device, "kind") == "accelerator"
    assert lanner.get_device() == ("GPU" if accelerators else "CPU")
    everything = lanner.get_all_providers()
    assert everything[:3] == [f"{name}ExecutionProvider" for name in ("CUDA", "MUSA", "OpenCL")]
    assert everything[-2:] == host


def test_process_wide_functions(engine):
    assert engine.disable_telemetry_events() is None
    assert engine.set_default_logger_severity(4) is None
    with pytest.raises(RuntimeError, match="severity"):
        engine.set_default_logger_severity(5)


def test_importing_needs_only_numpy_and_the_standard_library():
    script = (
        "import sys, numpy; before = set(sys.modules); import lanner;"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before})"
    )
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(imported) - sys.stdlib_module_names - {"numpy"} == {"lanner"}


def test_the_extension_hides_the_engines_symbols():
    library = ctypes.CDLL(lanner._native.__file__)
    assert hasattr(library, "PyInit__native")
    assert not hasattr(library, "lnr_session_run")


def test_the_package_is_marked_as_typed():
    folder = Path(lanner.__file__).parent
    assert (folder / "py.typed").is_file()
    assert (folder / "_native.pyi").is_file()
