"""The ways to run a network on a device. Each leaves its inputs and outputs there."""

import importlib
import importlib.util
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor

import lanner
from bench.engines import Tensors
from bench.processes import BenchError

_PROVIDERS = {"cuda": "CUDAExecutionProvider", "opencl": "OpenCLExecutionProvider"}


class Contender(ABC):
    @abstractmethod
    def run(self) -> None:
        """Runs the network once, and waits for it as a program that wants the answer must."""

    @abstractmethod
    def outputs(self) -> Tensors:
        """Copies the last run's outputs to the host, as float32."""

    def time_steps(self, steps: int) -> float:
        start = time.perf_counter()
        for _ in range(steps):
            self.run()
        return time.perf_counter() - start


def _wait() -> None:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


class Eager(Contender):
    def __init__(
        self, module: Callable[..., Any], inputs: Sequence[Tensor], names: Sequence[str]
    ) -> None:
        self._module, self._inputs, self._names = module, inputs, names
        self._results: Sequence[Tensor] = ()

    def run(self) -> None:
        self._results = self._module(*self._inputs)
        _wait()

    def outputs(self) -> Tensors:
        arrays = (result.float().cpu().numpy() for result in self._results)
        return dict(zip(self._names, arrays, strict=True))


class Graphed(Eager):
    """PyTorch's kernels, captured once in a CUDA Graph."""

    def __init__(
        self, module: Callable[..., Any], inputs: Sequence[Tensor], names: Sequence[str]
    ) -> None:
        super().__init__(module, inputs, names)
        # What PyTorch sets up on first use cannot be captured, and it asks for a side stream here.
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(3):
                super().run()
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph):
            self._results = module(*inputs)

    def run(self) -> None:
        self._graph.replay()
        _wait()


class Bound(Contender):
    """A session of ONNX Runtime's API, which Lanner shares, with its tensors bound to a device."""

    def __init__(
        self, engine: ModuleType, session: Any, device: str, inputs: Tensors, like: Tensors
    ) -> None:
        def place(array: Any) -> Any:
            return engine.OrtValue.ortvalue_from_numpy(np.ascontiguousarray(array), device, 0)

        if _PROVIDERS[device] not in session.get_providers():
            raise BenchError(f"{engine.__name__} could not start {_PROVIDERS[device]}")
        self._session = session
        self._inputs = {name: place(array) for name, array in inputs.items()}
        self._outputs = {name: place(np.full_like(array, np.nan)) for name, array in like.items()}
        self._binding = session.io_binding()
        for name, value in self._inputs.items():
            self._binding.bind_ortvalue_input(name, value)
        for name, value in self._outputs.items():
            self._binding.bind_ortvalue_output(name, value)

    def run(self) -> None:
        self._session.run_with_iobinding(self._binding)

    def outputs(self) -> Tensors:
        return {name: value.numpy().astype(np.float32) for name, value in self._outputs.items()}


def lanner_session(path: Path, device: str, tf32: bool, tune: bool) -> lanner.InferenceSession:
    options = lanner.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    settings = {"use_tf32": str(int(tf32)), "tune": str(int(tune))}
    return lanner.InferenceSession(path, options, [(_PROVIDERS[device], settings)])


def onnxruntime_with_cuda() -> ModuleType | None:
    if not importlib.util.find_spec("onnxruntime"):
        return None
    engine = importlib.import_module("onnxruntime")
    return engine if _PROVIDERS["cuda"] in engine.get_available_providers() else None


def onnxruntime_session(engine: ModuleType, path: Path, tf32: bool) -> Any:
    settings = {"use_tf32": str(int(tf32))}
    return engine.InferenceSession(str(path), providers=[(_PROVIDERS["cuda"], settings)])
