"""A pytest plug-in that keeps the models and arrays which the tests run, as seeds for fuzzing.

    LANNER_SEEDS=folder pytest -p tests.fuzz.harvest ...

A model's feeds become the defaults of its inputs, so that one file holds a whole valid run.
"""

import hashlib
import os
from pathlib import Path

import numpy as np
import onnx

import lanner
from tests.fuzz import seeds

_LARGEST = 8192
_FOLDER = Path(os.environ["LANNER_SEEDS"])
_seen = set()


def _kind(model):
    """What tells models apart, leaving aside their sizes and their numbers."""
    nodes = [
        (node.op_type, [bool(name) for name in node.input], [(a.name, a.s) for a in node.attribute])
        for node in model.graph.node
    ]
    types = [port.type.tensor_type.elem_type for port in model.graph.input]
    return hashlib.sha1(repr((nodes, types, str(model.opset_import))).encode()).hexdigest()


def _keep(source, feeds):
    model = onnx.load_from_string(source)
    kind = _kind(model)
    known = {tensor.name for tensor in model.graph.initializer}
    arrays = {k: v for k, v in feeds.items() if isinstance(v, np.ndarray) and k not in known}
    if kind in _seen or len(source) + sum(array.nbytes for array in arrays.values()) > _LARGEST:
        return
    _seen.add(kind)
    seeds.write(_FOLDER, kind, model, arrays)


def pytest_configure():
    run = lanner.InferenceSession.run

    def run_and_keep(self, names, input_feed, *rest, **keywords):
        results = run(self, names, input_feed, *rest, **keywords)
        if isinstance(self._model, bytes) and self._model.startswith(b"\x08"):
            _keep(self._model, input_feed)
        return results

    lanner.InferenceSession.run = run_and_keep
