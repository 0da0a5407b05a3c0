"""Runs the command in a folder of its own, on models and arrays that a test saves there."""

import json
import os
import subprocess

import numpy as np
import onnx
import pytest

from tests import support

# A sanitized command carries its own runtime and, unlike Python, must not leak. A finding gets an
# exit status that no test expects.
_ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"} | {
    "ASAN_OPTIONS": "allocator_may_return_null=1:exitcode=70",
    "UBSAN_OPTIONS": "print_stacktrace=1:exitcode=70",
}


def _refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


class Shell:
    def __init__(self, folder):
        self.folder = folder
        self.environment = dict(_ENVIRONMENT)

    def start(self, *words, stdout=subprocess.PIPE):
        return subprocess.run(
            [support.COMMAND, *words],
            cwd=self.folder,
            env=self.environment,
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            timeout=120,
        )

    def text(self, *words):
        """Require success and a silent stderr, and return stdout."""
        result = self.start(*words)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    def json(self, *words):
        return json.loads(self.text(*words, "--json"), parse_constant=_refuse_constant)

    def error(self, exit_status, *words):
        """Require `exit_status` and a silent stdout, and return stderr."""
        result = self.start(*words)
        assert (result.returncode, result.stdout) == (exit_status, ""), result.stderr
        return result.stderr

    def model(self, graph, rename=None, **initializers):
        """Save a graph in text form. `rename` gives values names that the syntax cannot spell."""
        model = support.build(graph, **initializers)
        rename = rename or {}
        for value in [*model.graph.input, *model.graph.output]:
            value.name = rename.get(value.name, value.name)
            for dim in value.type.tensor_type.shape.dim:
                if dim.dim_param in rename:
                    dim.dim_param = rename[dim.dim_param]
        for node in model.graph.node:
            node.input[:] = [rename.get(name, name) for name in node.input]
            node.output[:] = [rename.get(name, name) for name in node.output]
        return self.save(model)

    def save(self, model):
        onnx.save(model, self.folder / "model.onnx")
        return "model.onnx"

    def array(self, name, values, dtype=np.float32):
        np.save(self.folder / name, np.asarray(values, dtype))
        return name

    def outputs(self, *words):
        """Run a model, and return the arrays that it wrote, by their outputs' names."""
        report = self.json("run", *words, "--output", "out")
        return {each["name"]: np.load(self.folder / each["file"]) for each in report["outputs"]}


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)


@pytest.fixture
def digits(pytestconfig):
    return pytestconfig.rootpath / "examples" / "digits"


@pytest.fixture
def relu(shell):
    return shell.model("(float[batch, length] x) => (float[batch, length] y) { y = Relu(x) }")
