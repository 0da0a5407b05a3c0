"""What the Python tests share: models from text, sessions, and a comparison of arrays."""

import functools
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest

import lanner

PROVIDERS = ("CPUExecutionProvider", "ReferenceExecutionProvider")

# The device that tests/devices runs on, by a name such as "opencl" or "cuda:1".
DEVICE = os.environ.get("LANNER_TEST_DEVICE", "opencl")
_BACKEND, _, _DEVICE_ID = DEVICE.partition(":")
DEVICE_PROVIDER = {name: provider for provider, name in lanner._native.backends()}[_BACKEND]

# The command in the build folder under test, or else the one that pip installed.
COMMAND = (
    Path(os.environ["LANNER_BUILD"], "bin", "lanner").absolute()
    if "LANNER_BUILD" in os.environ
    else Path(sysconfig.get_path("scripts"), "lanner")
)

_LEVELS = {
    "none": lanner.GraphOptimizationLevel.ORT_DISABLE_ALL,
    "basic": lanner.GraphOptimizationLevel.ORT_ENABLE_BASIC,
    "all": lanner.GraphOptimizationLevel.ORT_ENABLE_ALL,
}


def require(condition, reason):
    """Skip a test on a machine that lacks what it needs. CI lacks nothing."""
    if not condition:
        (pytest.fail if os.environ.get("LANNER_LIBRARIES") == "ON" else pytest.skip)(reason)


@functools.cache
def _absence(device):
    # In another process, because a test may yet want to choose the driver or to fork.
    finding = f"import lanner; lanner._native.device_find({device!r})"
    done = subprocess.run([sys.executable, "-c", finding], capture_output=True, text=True)
    return done.stderr.splitlines()[-1] if done.returncode else ""


def require_device(device=DEVICE):
    require(not _absence(device), _absence(device))


def build(graph, /, opset=21, **initializers):
    """Make a model from an unnamed graph in ONNX's text syntax, and its initializers."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> main {graph}')
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.asarray(value), name)
        for name, value in initializers.items()
    )
    return model


def session(
    model, provider="CPUExecutionProvider", optimize="all", threads=0, fallback=True, settings=None
):
    """Load a ModelProto, its bytes or a path. `optimize` is "all", "basic" or "none".

    `settings` are the provider's options. A missing provider is an error, and not a warning.
    """
    options = lanner.SessionOptions()
    options.graph_optimization_level = _LEVELS[optimize]
    options.intra_op_num_threads = threads
    if not fallback:
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    given = {"device_id": _DEVICE_ID} if provider == DEVICE_PROVIDER and _DEVICE_ID else {}
    given |= {key.removeprefix("device."): value for key, value in (settings or {}).items()}
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    loaded = lanner.InferenceSession(source, options, [(provider, given)])
    assert loaded.get_providers()[0] == provider, f"{provider} has no device"
    return loaded


@functools.cache
def instruction_sets():
    """List those that this CPU has, from the best, as a refusal does."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(lanner.InvalidArgument) as caught:
        patch.setenv("LANNER_ISA", "none")
        session(build("(float x) => (y) { y = Relu(x) }"))
    return str(caught.value).rpartition(": ")[2].split(", ")


def on_each_set(model, **options):
    """Load a model once for each of them."""
    with pytest.MonkeyPatch.context() as patch:
        return [
            patch.setenv("LANNER_ISA", name) or session(model, **options)
            for name in instruction_sets()
        ]


def device_place():
    """Return the type and the id of DEVICE, as OrtValue and IOBinding take them."""
    name = lanner._native.device_property(lanner._native.device_find(DEVICE), "name")
    return _BACKEND, int(name.partition(":")[2])


def steps(session, feeds):
    """Run once, and list each step's node, operator, kernel, device and so on."""
    return session._profile(feeds)


def assert_close(actual, expected, tolerance=1e-5):
    """Require the same type and shape, and an error within `tolerance` of the largest magnitude.

    Integers, booleans, NaNs and infinities must match exactly.
    """
    __tracebackhide__ = True
    expected = np.asarray(expected)
    assert actual.dtype == expected.dtype
    assert actual.shape == expected.shape
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(actual, expected)
        return
    with np.errstate(invalid="ignore"):  # Widening a signalling NaN is no fault.
        actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * largest, equal_nan=True)
