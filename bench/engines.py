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

import numpy as np
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]


class Session(Protocol):
    """A loaded model."""

    def input_shapes(self) -> Mapping[str, list[Any]]:
        """Returns each input's declared sizes; a free size is anything but an integer."""

    def takes_halves(self) -> bool:
        """Returns whether any input is float16."""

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
        self._module = module

    def carry_cache(self) -> Any:
        """Returns a new state for a decoder. Only Lanner has those."""
        cache = [name for name in self._output_names if name.startswith("present.")]
        carried = {name: name.replace("present", "past_key_values") for name in cache}
        return self._module.State(self._session, carried)

    def takes_halves(self) -> bool:
        return any(value.type == "tensor(float16)" for value in self._session.get_inputs())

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
        self._output_names = [self._name_of(output) for output in self._model.outputs]

    @staticmethod
    def _name_of(output: Any) -> str:
        """A Cast that was removed leaves an output with the names of both of its sides."""
        own = str(output.get_node().get_friendly_name()).removesuffix("/sink_port_0")
        return own if own in output.get_names() else str(output.any_name)

    def input_shapes(self) -> Mapping[str, list[Any]]:
        return {
            port.any_name: [
                size.get_length() if size.is_static else None for size in port.partial_shape
            ]
            for port in self._model.inputs
        }

    def takes_halves(self) -> bool:
        return any(port.element_type.get_type_name() == "f16" for port in self._model.inputs)

    def run(self, feeds: Tensors) -> Tensors:
        outputs = next(self._requests).infer(feeds, share_inputs=True, share_outputs=True)
        return dict(zip(self._output_names, outputs.to_tuple(), strict=True))


class _ClassifierSession:
    """An engine that runs only the image classifiers, from a folder of `bench.converters`."""

    def input_shapes(self) -> Mapping[str, list[Any]]:
        return {"input": [1, 3, 224, 224]}

    def takes_halves(self) -> bool:
        return False


class _MnnSession(_ClassifierSession):
    def __init__(self, module: ModuleType, folder: Path, threads: int, optimise: bool) -> None:
        self._expr = module.expr
        settings = {"backend": "CPU", "precision": "high", "numThread": threads}  # In float32.
        self._runtime = module.nn.create_runtime_manager((settings,))
        self._model = module.nn.load_module_from_file(
            str(folder / "model.mnn"),
            ["input"],
            ["logits"],
            runtime_manager=self._runtime,
            shape_mutable=False,
        )

    def run(self, feeds: Tensors) -> Tensors:
        expr, image = self._expr, feeds["input"]
        (logits,) = self._model.forward([expr.const(image, list(image.shape), expr.NCHW)])
        return {"logits": np.array(expr.convert(logits, expr.NCHW).read())}


class _NcnnSession(_ClassifierSession):
    def __init__(self, module: ModuleType, folder: Path, threads: int, optimise: bool) -> None:
        self._module = module
        self._net = module.Net()
        self._net.opt.num_threads = threads
        for use in (
            "fp16_packed",
            "fp16_storage",
            "fp16_arithmetic",
            "bf16_packed",
            "bf16_storage",
        ):
            setattr(self._net.opt, f"use_{use}", False)
        self._net.opt.use_vulkan_compute = False
        graph, weights = str(folder / "model.ncnn.param"), str(folder / "model.ncnn.bin")
        if self._net.load_param(graph) or self._net.load_model(weights):
            raise RuntimeError("it cannot load what pnnx made")

    def run(self, feeds: Tensors) -> Tensors:
        with self._net.create_extractor() as extractor:
            # The copy is the library's own, which it may overwrite.
            extractor.input("in0", self._module.Mat(feeds["input"][0]).clone())
            status, logits = extractor.extract("out0")
            if status:
                raise RuntimeError(f"its run ended with status {status}")
            return {"logits": np.array(logits).reshape(1, -1)}


@dataclass(frozen=True)
class Engine:
    title: str
    module: str
    load: Callable[[ModuleType, Path, int, bool], Session]


ENGINES = {
    "lanner": Engine("Lanner", "lanner", InferenceSession),
    "onnxruntime": Engine("ONNX Runtime", "onnxruntime", InferenceSession),
    "openvino": Engine("OpenVINO", "openvino", _OpenVinoSession),
    "mnn": Engine("MNN", "MNN", _MnnSession),
    "ncnn": Engine("ncnn", "ncnn", _NcnnSession),
}

# These read ONNX, and so can take any row. The rest race only as the guests of a table.
GENERAL_ENGINES = ("lanner", "onnxruntime", "openvino")


def title_of(engine: str) -> str:
    return ENGINES[engine].title if engine in ENGINES else engine
