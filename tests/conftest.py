"""Settings for all the Python tests."""

import importlib.util
import os
import re
import sys

import pytest

pytest.register_assert_rewrite("tests.support", "tests.builder.definitions")

# Before any test imports ONNX Runtime.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# For the commands that hand over to Python.
os.environ["LANNER_PYTHON"] = sys.executable

# tools/check_gpu.sh runs tests that need no Hypothesis on machines that may have none.
if importlib.util.find_spec("hypothesis"):
    from hypothesis import HealthCheck, settings

    # The same examples on every run, and no verdict that depends on the machine's speed.
    settings.register_profile(
        "lanner",
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow],
    )
    settings.load_profile("lanner")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Skip a test that needs an optional library which the build left out. CI requires them all."""
    try:
        return (yield)
    except Exception as error:
        left_out = re.search("it needs .*, which this build of Lanner was made without", str(error))
        if left_out and os.environ.get("LANNER_LIBRARIES") != "ON":
            pytest.skip(left_out[0])
        raise
