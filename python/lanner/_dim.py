"""`Dim`, a size that is an expression in a graph's named sizes."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Self, SupportsIndex, TypeAlias, final

import numpy as np

from lanner import _native
from lanner._errors import InvalidGraph
from lanner._plain import to_integer

if TYPE_CHECKING:
    from lanner._graph import Graph
    from lanner._native import RawDim

_Operand: TypeAlias = "Dim | SupportsIndex"


class RuleCall:
    """Stands for the graph in one call of a user's shape rule, whose sizes end with the call."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self.has_ended = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self.has_ended = True


@final
class Dim:
    """A symbolic size, from `Graph.dims` or a value's shape. Integer results are plain ints."""

    __slots__ = ("_graph", "_raw")
    __module__ = "lanner"
    __array_ufunc__ = None  # NumPy's integers then leave their arithmetic with a Dim to it.
    _graph: Graph | RuleCall
    _raw: RawDim

    def __init__(self) -> None:
        raise TypeError("a Dim comes from Graph.dims, or from a value's shape")

    def _combine(
        self, operation: Callable[[RawDim, RawDim], RawDim], left: _Operand, right: _Operand
    ) -> Dim | int:
        if not isinstance(left, _OPERANDS) or not isinstance(right, _OPERANDS):
            return NotImplemented  # type: ignore[no-any-return]
        graph = self._graph
        with graph._lock:  # New expressions are added to the graph.
            return from_raw(graph, operation(to_raw(graph, left), to_raw(graph, right)))

    def __add__(self, other: _Operand) -> Dim | int:
        return self._combine(_native.dim_add, self, other)

    def __radd__(self, other: SupportsIndex) -> Dim | int:
        return self._combine(_native.dim_add, other, self)

    def __sub__(self, other: _Operand) -> Dim | int:
        return self._combine(_native.dim_sub, self, other)

    def __rsub__(self, other: SupportsIndex) -> Dim | int:
        return self._combine(_native.dim_sub, other, self)

    def __mul__(self, other: _Operand) -> Dim | int:
        return self._combine(_native.dim_mul, self, other)

    def __rmul__(self, other: SupportsIndex) -> Dim | int:
        return self._combine(_native.dim_mul, other, self)

    def __floordiv__(self, other: _Operand) -> Dim | int:
        return self._combine(_divide, self, other)

    def __rfloordiv__(self, other: SupportsIndex) -> Dim | int:
        return self._combine(_divide, other, self)

    def __mod__(self, other: _Operand) -> Dim | int:
        return self._combine(_remainder, self, other)

    def __rmod__(self, other: SupportsIndex) -> Dim | int:
        return self._combine(_remainder, other, self)

    def __neg__(self) -> Dim | int:
        return 0 - self

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Dim):
            return False
        if self._graph is other._graph or "?" in (str(self), str(other)):
            return self._raw == other._raw
        return str(self) == str(other)  # The text is canonical, in any graph.

    def __hash__(self) -> int:
        return hash(str(self))

    def __repr__(self) -> str:
        return "?" if _has_ended(self._graph) else _native.dim_format(self._raw)


_OPERANDS = (Dim, int, np.integer)


def _divide(a: RawDim, b: RawDim) -> RawDim:
    if b == (0, None):
        raise ZeroDivisionError(f"the size {_native.dim_format(a)} is divided by zero")
    return _native.dim_floor_div(a, b)


def _remainder(a: RawDim, b: RawDim) -> RawDim:
    return _native.dim_sub(a, _native.dim_mul(_divide(a, b), b))


def _has_ended(graph: Graph | RuleCall) -> bool:
    return isinstance(graph, RuleCall) and graph.has_ended


def from_raw(graph: Graph | RuleCall, raw: RawDim) -> Dim | int:
    """Wrap a size of `graph`."""
    if raw[1] is None:
        return raw[0]
    dim = object.__new__(Dim)
    dim._graph, dim._raw = graph, raw
    return dim


def to_raw(graph: Graph | RuleCall, size: object) -> RawDim:
    """Unwrap an integer or a size of `graph`."""
    if not isinstance(size, Dim):
        return to_integer(size, "an integer or a Dim"), None
    if _has_ended(size._graph):
        raise InvalidGraph("a size cannot be used after the shape rule that got it has returned")
    if size._graph is not graph:
        raise InvalidGraph(f"the size {size} belongs to another graph")
    return size._raw
