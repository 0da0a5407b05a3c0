"""Lists the engines that can race, each behind the same small session interface.

An engine's module is imported only by the process that runs it, so that each process's peak
memory counts one engine.
"""

import itertools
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


class InferenceSession:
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


class _OpenVinoSession:
    """OpenVINO at its best in float32, copying neither inputs nor outputs.

    A request overwrites its outputs when it next runs. Two take turns, so that the outputs of one
    call can be the inputs of the next.
    """

    def __init__(self, module: ModuleType, path: Path, threads: int, optimise: bool) -> None:
        if not optimise:
            raise ValueError("its optimisations cannot be turned off")
        settings = {
            "INFERENCE_PRECISION_HINT": "f32",  # Or it takes bfloat16 where the CPU has it.
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
        }
        core = module.Core()
        self._model = core.compile_model(str(path), "CPU", settings)
        if self._model.get_property("INFERENCE_NUM_THREADS") < threads:
            # The latency hint stops at one thread for each physical core.
            settings["ENABLE_HYPER_THREADING"] = True
            self._model = core.compile_model(str(path), "CPU", settings)
        self._requests = itertools.cycle([self._model.create_infer_request() for _ in range(2)])
        self._output_names = [output.any_name for output in self._model.outputs]

    def input_shapes(self) -> Mapping[str, list[Any]]:
        return {
            port.any_name: [
                size.get_length() if size.is_static else None for size in port.partial_shape
            ]
            for port in self._model.inputs
        }

    def run(self, feeds: Tensors) -> Tensors:
        outputs = next(self._requests).infer(feeds, share_inputs=True, share_outputs=True)
        return dict(zip(self._output_names, outputs.to_tuple(), strict=True))


@dataclass(frozen=True)
class Engine:
    title: str
    module: str
    load: Callable[[ModuleType, Path, int, bool], Session]


ENGINES = {
    "lanner": Engine("Lanner", "lanner", InferenceSession),
    "onnxruntime": Engine("ONNX Runtime", "onnxruntime", InferenceSession),
    "openvino": Engine("OpenVINO", "openvino", _OpenVinoSession),
}
