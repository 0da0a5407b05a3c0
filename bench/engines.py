"""Lists the engines that can race, each behind the same small session interface.

An engine's module is imported only by the process that runs it, so that each process's peak
memory counts one engine.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]


class Session(Protocol):
    """A loaded model."""

    def input_shapes(self) -> Mapping[str, list[Any]]:
        """Returns each input's declared sizes; a free size is anything but an integer."""

    def run(self, feeds: Tensors) -> Tensors:
        """Returns all of the model's outputs."""


class _InferenceSession:
    """A session of ONNX Runtime's API. Lanner shares it, so both run the very same lines."""

    def __init__(self, module: ModuleType, path: Path, threads: int, optimise: bool) -> None:
        options = module.SessionOptions()
        options.intra_op_num_threads = threads
        if not optimise:
            options.graph_optimization_level = module.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._session = module.InferenceSession(
            str(path), options, providers=["CPUExecutionProvider"]
        )
        self._output_names = [output.name for output in self._session.get_outputs()]

    def input_shapes(self) -> Mapping[str, list[Any]]:
        return {value.name: value.shape for value in self._session.get_inputs()}

    def run(self, feeds: Tensors) -> Tensors:
        return dict(zip(self._output_names, self._session.run(None, feeds), strict=True))


@dataclass(frozen=True)
class Engine:
    title: str
    module: str
    load: Callable[[ModuleType, Path, int, bool], Session]


ENGINES = {
    "lanner": Engine("Lanner", "lanner", _InferenceSession),
    "onnxruntime": Engine("ONNX Runtime", "onnxruntime", _InferenceSession),
}
