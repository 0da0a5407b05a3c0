"""Runs programs as a user would: outside the checkout, and with nothing of it on any path."""

import os
import re
import subprocess
from pathlib import Path

import pytest

_LEADS_TO_THE_CHECKOUT = {"LANNER_BUILD", "MAKEFLAGS", "MAKELEVEL", "MFLAGS", "PYTHONPATH"}


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """A function that runs a program, requires success and returns what it printed."""
    folder = tmp_path_factory.mktemp("elsewhere")
    inherited = {name: os.environ[name] for name in os.environ.keys() - _LEADS_TO_THE_CHECKOUT}
    inherited["LANNER_PTX"] = "OFF"  # It would add a minute to each build.

    def run_program(*words, **environment):
        result = subprocess.run(
            words, cwd=folder, env=inherited | environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run_program


@pytest.fixture(scope="session")
def checkout(pytestconfig):
    return pytestconfig.rootpath


@pytest.fixture(scope="session")
def digit(checkout):
    """A model and an input, which it classifies as a 7."""
    return [checkout / "examples/digits/digits.onnx", checkout / "examples/digits/sample.npy"]


@pytest.fixture(scope="session")
def build():
    return Path(os.environ["LANNER_BUILD"]).absolute()


@pytest.fixture(scope="session")
def settings(build):
    """The build's CMake variables, so that the tests use its tools."""
    return dict(re.findall(r"^(\w+):\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.M))


@pytest.fixture(scope="session")
def prefix(run, build, settings, tmp_path_factory):
    """An installed copy that was then moved."""
    folder = tmp_path_factory.mktemp("installed")
    run(settings["CMAKE_COMMAND"], "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")
