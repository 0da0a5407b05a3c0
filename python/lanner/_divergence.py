"""Measures how far two engines' values are apart, and finds the node at which they part."""

import importlib
import math
from pathlib import Path
from typing import Any

import numpy as np

from lanner._graph import Graph
from lanner._session import InferenceSession
from lanner._value import Node

_GRAPH_FIELD, _OUTPUT_FIELD, _NAME_FIELD = 7, 12, 1  # In ONNX's protobuf messages.


def difference(ours: Any, theirs: Any) -> float:
    """Return the largest difference over the largest magnitude. Only floats may differ at all."""
    if isinstance(theirs, dict):
        if ours.keys() != theirs.keys():
            return math.inf
        ours, theirs = (np.array([each[key] for key in theirs]) for each in (ours, theirs))
    if isinstance(theirs, list):
        if len(ours) != len(theirs):
            return math.inf
        return max(map(difference, ours, theirs), default=0.0)
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if ours.shape != theirs.shape or theirs.dtype.kind != "f":
        return 0.0 if np.array_equal(ours, theirs) else math.inf
    finite = np.isfinite(theirs)
    if not np.array_equal(ours[~finite], theirs[~finite], equal_nan=True):
        return math.inf
    exact = theirs[finite].astype(np.float64)
    largest = np.abs(ours[finite] - exact).max(initial=0) / (np.abs(exact).max(initial=0) or 1)
    return math.inf if np.isnan(largest) else float(largest)


def _field(number: int, content: bytes) -> bytes:
    head, size = bytearray([number << 3 | 2]), len(content)
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + content


class _Search:
    """Cuts the model after a node, and compares the values that later nodes still need.

    Both engines are then free to fuse all that comes before the cut, as they do in the whole model.
    """

    def __init__(self, path: str, feeds: dict[str, Any]) -> None:
        self._path, self._feeds, self._graph = Path(path), feeds, Graph.load(path)
        self.nodes = [node for node in self._graph.nodes if node.op_type != "Constant"]
        self._outputs = {value.name for value in self._graph.outputs}

    def difference_after(self, index: int) -> float:
        read = {value.name for node in self.nodes[index + 1 :] for value in node.inputs if value}
        made = (value.name for node in self.nodes[: index + 1] for value in node.outputs if value)
        names = [name for name in made if name in read or name in self._outputs]
        if not names:
            return 0.0
        ours = InferenceSession(self._graph.extract(self._graph.inputs, names)).run(
            names, self._feeds
        )
        return difference(ours, self._by_onnx_runtime(names))

    def _by_onnx_runtime(self, names: list[str]) -> Any:
        """Bytes after a protobuf message merge into it, so the file itself gains outputs."""
        added = [
            name.encode(errors="surrogateescape") for name in names if name not in self._outputs
        ]
        outputs = b"".join(_field(_OUTPUT_FIELD, _field(_NAME_FIELD, name)) for name in added)
        engine = importlib.import_module("onnxruntime")
        options = engine.SessionOptions()
        options.log_severity_level = 4
        folder = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(folder, str(self._path.parent.absolute()))
        model = self._path.read_bytes() + _field(_GRAPH_FIELD, outputs)
        return engine.InferenceSession(model, options, ["CPUExecutionProvider"]).run(
            names, self._feeds
        )


def first_divergence(
    path: str, feeds: dict[str, Any], tolerance: float
) -> tuple[Node, float] | None:
    """Bisect for a node before which the engines agree, and after which they do not."""
    search = _Search(path, feeds)
    agrees, differs = -1, len(search.nodes) - 1
    found = search.difference_after(differs)
    while found > tolerance and differs - agrees > 1:
        middle = (agrees + differs) // 2
        if (apart := search.difference_after(middle)) > tolerance:
            differs, found = middle, apart
        else:
            agrees = middle
    return (search.nodes[differs], found) if found > tolerance else None
