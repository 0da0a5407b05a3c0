"""Lanner runs ONNX models, with the names and behaviour of ONNX Runtime's Python package.

`Graph` and `nn` build, inspect and save them, `quantize` shrinks them, and `State` carries a
decoder's cache from run to run.
"""

import operator as _operator

from lanner import _native, nn
from lanner import capi as capi
from lanner._dim import Dim
from lanner._errors import (
    EPFail,
    Fail,
    InvalidArgument,
    InvalidGraph,
    InvalidProtobuf,
    NoSuchFile,
    RuntimeException,
)

# Not in `__all__`, where it would hide the built-in name from `from lanner import *`.
from lanner._errors import NotImplemented as NotImplemented
from lanner._graph import Graph
from lanner._io_binding import IOBinding
from lanner._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from lanner._ort_value import OrtValue
from lanner._providers import (
    get_all_providers,
    get_available_providers,
    get_device,
    register_execution_provider_library,
)
from lanner._quantize import QuantizationReport, quantize
from lanner._session import InferenceSession, ModelMetadata, NodeArg
from lanner._state import State
from lanner._value import Node, Value

__version__ = _native.VERSION

__all__ = [
    "Dim",
    "EPFail",
    "ExecutionMode",
    "ExecutionOrder",
    "Fail",
    "Graph",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "InvalidArgument",
    "InvalidGraph",
    "InvalidProtobuf",
    "ModelMetadata",
    "NoSuchFile",
    "Node",
    "NodeArg",
    "OrtValue",
    "QuantizationReport",
    "RunOptions",
    "RuntimeException",
    "SessionOptions",
    "State",
    "Value",
    "disable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "nn",
    "preload_dlls",
    "quantize",
    "register_execution_provider_library",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_memory_limit",
]


def set_memory_limit(size: int | None, /) -> None:
    """Cap the bytes that the engine holds in this process, or with None lift the cap.

    A load or a run that would go past it raises RuntimeException, and sessions stay usable.
    """
    if size is not None and _operator.index(size) <= 0:
        raise ValueError(f"the limit is {size}, but must be a positive number of bytes, or None")
    _native.set_memory_limit(0 if size is None else _operator.index(size))


def set_default_logger_severity(severity: int, /) -> None:
    """Check the level and do nothing more: Lanner logs nothing."""
    if not 0 <= severity <= 4:
        raise RuntimeError(f"the severity is {severity}, but must be from 0 (verbose) to 4 (fatal)")


def disable_telemetry_events() -> None:
    """Do nothing: Lanner has no telemetry."""


def set_default_logger_verbosity(verbosity: int, /) -> None:
    """Do nothing: Lanner logs nothing."""


def preload_dlls(*args: object, **kwargs: object) -> None:
    """Do nothing: Lanner finds a driver's libraries when it first needs them."""
