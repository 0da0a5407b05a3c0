"""`Graph`, which builds, loads, walks, prints and saves models."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NoReturn, Self, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from lanner import _native
from lanner._apply import apply
from lanner._dim import Dim, from_raw, to_raw
from lanner._dtypes import dtype_number
from lanner._errors import InvalidGraph, InvalidProtobuf
from lanner._operands import plain_array
from lanner._plain import blame, encode_text, mismatch, to_integer, to_tensor
from lanner._value import Node, Operand, Value

if TYPE_CHECKING:
    from lanner._native import GraphHandle, RawDim, RawOperator

_Path: TypeAlias = str | os.PathLike[str] | os.PathLike[bytes]
_Values: TypeAlias = Value | str | Iterable[Value | str]

# `lnr_print_flag`.
_PRINT_WEIGHTS, _PRINT_OPTIMIZED, _PRINT_DOT = 1, 2, 4

_MOST_OUTPUTS = 2**20  # Of one node. Room is made for them before the engine can refuse.


class Graph:
    """A model that can be built, inspected and saved. `InferenceSession` runs it.

    Each call infers its result at once. What is provably wrong raises `InvalidGraph` and leaves the
    graph as it was. Threads may share a graph.
    """

    __module__ = "lanner"

    def __init__(self) -> None:
        self._hold(_native.graph_create())

    def _hold(self, handle: GraphHandle, parent: Graph | None = None) -> Self:
        self._handle = handle
        self._parent = parent
        # Held by every change, and by every read that releases the GIL or could see half a change.
        self._lock: threading.RLock = parent._lock if parent else threading.RLock()
        return self

    @classmethod
    def _over(cls, handle: GraphHandle) -> Self:
        return object.__new__(cls)._hold(handle)

    def _subgraph(self, handle: GraphHandle) -> Graph:
        return object.__new__(Graph)._hold(handle, self)

    def _whole(self) -> AbstractContextManager[bool]:
        """Lock the graph, unless it is only a part of another and so cannot stand alone."""
        if self._parent:
            raise InvalidGraph("the graph in a node's attribute can only be walked")
        return self._lock

    def _own(self, value: object) -> Value:
        if not isinstance(value, Value):
            raise mismatch(value, "a value")
        if value._graph is not self:
            raise InvalidGraph(f'"{value.name}" is a value of another graph')
        return value

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Graph cannot be pickled or copied: use save, to_text or extract")

    # Loading -------------------------------------------------------------------------------------

    @classmethod
    def load(cls, path_or_bytes: _Path | bytes) -> Self:
        """Read a model, binary or text, from a path or from its bytes."""
        if isinstance(path_or_bytes, bytes | bytearray | memoryview):
            return cls._over(_native.graph_load_memory(bytes(path_or_bytes)))
        return cls._over(_native.graph_load(os.fsencode(path_or_bytes)))

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Read a model in ONNX's textual syntax."""
        if not isinstance(text, str):
            raise TypeError(f"the text is of type {type(text).__name__}, but must be a str")
        try:
            return cls.load(text.encode(errors="surrogateescape"))
        except InvalidProtobuf as error:
            raise InvalidGraph(*error.args) from None

    # Building ------------------------------------------------------------------------------------

    def dims(self, *names: str) -> tuple[Dim | int, ...]:
        """Return the size with each name. Sizes with one name are one and the same."""
        with self._whole(), blame("dims"):
            return tuple(from_raw(self, self._named_size(name)) for name in names)

    def input(
        self,
        name: str,
        dtype: DTypeLike | None = None,
        shape: Iterable[SupportsIndex | Dim | str | None] | None = None,
        *,
        rank: int | None = None,
    ) -> Value:
        """Add an input. None stands for what is unknown: the type, the rank or a size."""
        with self._whole():
            with blame(f'input "{name}"'):
                encoded = encode_text(name)
                number = 0 if dtype is None else dtype_number(dtype)
                sizes = None if shape is None else self._input_sizes(shape)
                axes = _input_rank(rank, sizes)
            return Value._at(self, _native.build_input(self._handle, encoded, number, axes, sizes))

    def _named_size(self, name: str) -> RawDim:
        return _native.dim_named(self._handle, encode_text(name))

    def _input_sizes(self, shape: object) -> list[RawDim]:
        if isinstance(shape, str | bytes) or not isinstance(shape, Iterable):
            raise mismatch(shape, "a list of sizes as the shape")
        return [self._input_size(size) for size in shape]

    def _input_size(self, size: object) -> RawDim:
        if size is None:
            return _native.dim_unknown(self._handle)
        return self._named_size(size) if isinstance(size, str) else to_raw(self, size)

    def constant(self, array: Operand, name: str | None = None) -> Value:
        """Add a copy of an array. Python's integers are int64, and its floats float32."""
        with blame("constant"):
            tensor = to_tensor(plain_array(array))
            encoded = None if name is None else encode_text(name)
        with self._whole():
            return Value._at(self, _native.build_constant(self._handle, encoded, tensor))

    def op(
        self,
        name: str,
        /,
        *inputs: Operand | None,
        outputs: int | None = None,
        **attributes: object,
    ) -> Any:
        """Apply an ONNX operator in its newest form. Return its value, or a tuple of several.

        `outputs` is their number: by default 1, or for Split as many as its arguments ask for.
        """
        with blame(f"{name}: outputs"):
            count = to_integer(
                _evident_count(name, inputs, attributes) if outputs is None else outputs
            )
            if not 1 <= count <= _MOST_OUTPUTS:
                raise mismatch(count, f"a count from 1 to {_MOST_OUTPUTS}")
        operands = {f"input {index}": operand for index, operand in enumerate(inputs)}
        results = apply(self, name, operands, attributes, count=count)
        return results[0] if count == 1 else results

    def output(self, value: Value, name: str | None = None) -> None:
        """Make a value an output, under its own name unless another is given."""
        with blame("output"):
            address = self._own(value)._address
            encoded = None if name is None else encode_text(name)
        with self._whole():
            _native.build_output(self._handle, address, encoded)

    # Walking -------------------------------------------------------------------------------------

    @property
    def inputs(self) -> list[Value]:
        """The inputs, including those that have a default."""
        return [self.value(name) for name in _native.graph_input_names(self._handle)]

    @property
    def outputs(self) -> list[Value]:
        """The outputs, in the order in which they were added."""
        return [self.value(name) for name in _native.graph_output_names(self._handle)]

    @property
    def nodes(self) -> list[Node]:
        """The nodes, each after those that it reads from."""
        with self._lock:
            return [Node._at(self, address) for address in _native.graph_nodes(self._handle)]

    @property
    def opset(self) -> int:
        """The version of the standard operator set that the model is written for."""
        return _native.graph_opset(self._handle)

    def value(self, name: str) -> Value:
        """Return the value with a name, or raise KeyError."""
        with self._lock:
            address = _native.graph_value(self._handle, encode_text(name))
        if address is None:
            raise KeyError(f'the graph has no value "{name}"')
        return Value._at(self, address)

    # Whole graphs --------------------------------------------------------------------------------

    def extract(self, inputs: _Values | None, outputs: _Values) -> Graph:
        """Return a new graph that computes `outputs` from `inputs`, each names or values.

        Without any inputs, it takes those of this graph's that it needs.
        """
        with self._whole():
            with blame("extract"):
                names = self._names(inputs or []), self._names(outputs)
            return Graph._over(_native.graph_extract(self._handle, *names))

    def _names(self, values: _Values) -> list[bytes]:
        several = isinstance(values, Iterable) and not isinstance(values, str)
        items: Any = values if several else [values]
        return [
            encode_text(item if isinstance(item, str) else self._own(item).name) for item in items
        ]

    def simplify(self, dims: Mapping[str, int] | Mapping[Dim, int] | None = None) -> Graph:
        """Return a new, folded graph of standard operators. `dims` fixes named sizes first."""
        fixed = dims or {}
        with blame("simplify: dims"):
            names = [encode_text(str(name) if isinstance(name, Dim) else name) for name in fixed]
            sizes = [to_integer(size) for size in fixed.values()]
        with self._whole():
            return Graph._over(_native.graph_simplify(self._handle, names, sizes))

    def same_structure(self, other: Graph) -> bool:
        """Tell whether the graphs differ only in the names of nodes and inner values."""
        if not isinstance(other, Graph):
            raise TypeError(f"the other is of type {type(other).__name__}, but must be a Graph")
        first, second = sorted((self, other), key=id)  # One order for all rules out a deadlock.
        with first._whole(), second._whole():
            return _native.graph_same_structure(self._handle, other._handle)

    def to_text(self, weights: bool = True, optimized: bool = False) -> str:
        """Write ONNX's textual syntax, with each value's type.

        Without `weights`, large constants are left out. With `optimized`, it is what will run.
        """
        return self._print(
            (_PRINT_WEIGHTS if weights else 0) | (_PRINT_OPTIMIZED if optimized else 0)
        )

    def to_dot(self) -> str:
        """Draw the graph for Graphviz."""
        return self._print(_PRINT_DOT)

    def _print(self, flags: int) -> str:
        with self._whole():
            return _native.graph_print(self._handle, flags)

    def save(self, path: _Path) -> None:
        """Write an ONNX model: as text if the path ends in ".onnxtxt" or ".onnxtext"."""
        with self._whole():
            _native.graph_save(self._handle, os.fsencode(path))

    def __str__(self) -> str:
        return repr(self) if self._parent else self.to_text(weights=False)

    def __repr__(self) -> str:
        inputs = ", ".join(_native.graph_input_names(self._handle))
        outputs = ", ".join(_native.graph_output_names(self._handle))
        count = len(self.nodes)
        return f"<Graph ({inputs}) => ({outputs}), {count} node{'s' * (count != 1)}>"

    def _repr_html_(self) -> str:
        from lanner._notebook import show  # Only notebooks pay for importing `html`.

        with self._lock:
            return show(self)


class Snapshot:
    """A graph as it is now, for a session that may have to prepare it again later."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._ports: tuple[list[Value], list[Value]] | None = None

    def prepare(self, settings: dict[str, str], operators: list[RawOperator]) -> _native.Session:
        """Make the engine's session. The first call fixes the moment."""
        with self._graph._whole():
            return _native.Session(self._as_it_was()._handle, settings, operators)

    def to_text(self) -> str:
        with self._graph._whole():
            return self._as_it_was().to_text()

    def _as_it_was(self) -> Graph:
        ports = self._graph.inputs, self._graph.outputs
        self._ports = self._ports or ports
        # A graph only grows, so what lies between its earlier ports is still what it was.
        return self._graph if ports == self._ports else self._graph.extract(*self._ports)


def _input_rank(rank: object, sizes: list[RawDim] | None) -> int:
    if rank is None:
        return -1 if sizes is None else len(sizes)
    axes = to_integer(rank, "an integer as the rank")
    if sizes is not None and axes != len(sizes):
        raise InvalidGraph(f"the rank is {axes}, but the shape has {len(sizes)} sizes")
    if not 0 <= axes < 2**31:
        raise InvalidGraph(f"the rank is {axes}, but must be a count of axes")
    return axes


def _evident_count(name: str, inputs: tuple[object, ...], attributes: dict[str, object]) -> object:
    """Return the number of outputs that a node's arguments plainly ask for."""
    if name != "Split":
        return 1
    split = inputs[1] if len(inputs) > 1 else None
    if isinstance(split, Value):
        shape = split.shape
        return shape[0] if shape and isinstance(shape[0], int) else 1
    if isinstance(split, list | tuple | range) or (isinstance(split, np.ndarray) and split.ndim):
        return len(split)
    count = attributes.get("num_outputs")
    return 1 if count is None else count
