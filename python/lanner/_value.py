"""`Value` and `Node`, the parts of a graph."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from lanner import _apply, _native
from lanner._attributes import Kind, decode_type
from lanner._dim import Dim, from_raw
from lanner._dtypes import CONTAINERS, numpy_dtype

if TYPE_CHECKING:
    from lanner._graph import Graph

# What may stand for a tensor beside a value.
Operand: TypeAlias = "Value | NDArray[Any] | np.generic | float | str | list[Any] | tuple[Any, ...]"


class _Part:
    """An object of the engine's, which lives as long as its graph."""

    __slots__ = ("_address", "_graph")
    _address: int
    _graph: Graph

    def __init__(self) -> None:
        raise TypeError(f"a {type(self).__name__} comes from a Graph")

    @classmethod
    def _at(cls, graph: Graph, address: int) -> Self:
        part = object.__new__(cls)
        part._graph, part._address = graph, address
        return part

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._address == other._address

    def __hash__(self) -> int:
        return hash(self._address)


@final
class Value(_Part):
    """An input of a graph, a constant, or an output of a node."""

    __slots__ = ()
    __module__ = "lanner"
    __array_ufunc__ = None  # An array on the left then leaves the arithmetic to the value.

    @property
    def name(self) -> str:
        """A name that is unique in the graph."""
        return _native.value_name(self._address)

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """The type of the elements, or None if it is unknown or the value is no tensor."""
        return numpy_dtype(_native.value_dtype(self._address)[0])

    @property
    def rank(self) -> int | None:
        """The number of axes, or None if it is unknown."""
        sizes = _native.value_shape(self._address)
        return None if sizes is None else len(sizes)

    @property
    def shape(self) -> tuple[int | Dim | None, ...] | None:
        """The sizes, with None for each that is unknown. None if the rank is unknown."""
        sizes = _native.value_shape(self._address)
        if sizes is None:
            return None
        return tuple(
            from_raw(self._graph, size) if _native.dim_is_known(size) else None for size in sizes
        )

    @property
    def producer(self) -> Node | None:
        """The node that computes it, or None for an input or a constant."""
        address = _native.value_producer(self._address)
        return None if address is None else Node._at(self._graph, address)

    @property
    def users(self) -> list[Node]:
        """The nodes that read it, each once, in no set order."""
        with self._graph._lock:
            addresses = _native.value_users(self._address)
        return [Node._at(self._graph, address) for address in addresses]

    def numpy(self) -> NDArray[Any] | None:
        """Return a copy of a constant's elements or of an input's default, and otherwise None."""
        return _native.value_array(self._address)

    def _combine(self, operator: str, left: Operand, right: Operand) -> Value:
        operands = {"the left operand": left, "the right operand": right}
        return _apply.apply(self._graph, operator, operands, {})[0]

    def __add__(self, other: Operand) -> Value:
        return self._combine("Add", self, other)

    def __radd__(self, other: Operand) -> Value:
        return self._combine("Add", other, self)

    def __sub__(self, other: Operand) -> Value:
        return self._combine("Sub", self, other)

    def __rsub__(self, other: Operand) -> Value:
        return self._combine("Sub", other, self)

    def __mul__(self, other: Operand) -> Value:
        return self._combine("Mul", self, other)

    def __rmul__(self, other: Operand) -> Value:
        return self._combine("Mul", other, self)

    def __truediv__(self, other: Operand) -> Value:
        return self._combine("Div", self, other)

    def __rtruediv__(self, other: Operand) -> Value:
        return self._combine("Div", other, self)

    def __matmul__(self, other: Operand) -> Value:
        return self._combine("nn.matmul", self, other)

    def __rmatmul__(self, other: Operand) -> Value:
        return self._combine("nn.matmul", other, self)

    def __neg__(self) -> Value:
        return _apply.apply(self._graph, "Neg", {"the operand": self}, {})[0]

    def _type_text(self) -> str:
        """Describe the type as in "float32[n, 3, ?]"."""
        number, name = _native.value_dtype(self._address)
        if name in CONTAINERS:
            return name
        sizes = _native.value_shape(self._address)
        shape = "..." if sizes is None else ", ".join(map(_native.dim_format, sizes))
        return f"{name if number else '?'}[{shape}]"

    def __repr__(self) -> str:
        return f"<Value {self.name}: {self._type_text()}>"


@final
class Node(_Part):
    """One use of an operator."""

    __slots__ = ()
    __module__ = "lanner"

    @property
    def name(self) -> str:
        """The node's name, or failing that its first output's."""
        return _native.node_name(self._address)

    @property
    def op_type(self) -> str:
        """The operator's name, after its domain if that is not the standard one."""
        return _native.node_operator(self._address)

    @property
    def inputs(self) -> list[Value | None]:
        """The values that it reads, with None for an absent one."""
        return self._values(_native.node_inputs(self._address))

    @property
    def outputs(self) -> list[Value | None]:
        """The values that it computes, with None for an absent one."""
        return self._values(_native.node_outputs(self._address))

    @property
    def attributes(self) -> dict[str, Any]:
        """A copy of the attributes as they were given, without defaults."""
        return {
            name: self._decode(kind, value)
            for name, kind, value in _native.node_attributes(self._address)
        }

    def _decode(self, kind: int, value: Any) -> Any:
        if kind == Kind.GRAPH and value:
            return self._graph._subgraph(value)
        return decode_type(value) if kind == Kind.TYPE else value

    def _values(self, addresses: list[int | None]) -> list[Value | None]:
        return [
            None if address is None else Value._at(self._graph, address) for address in addresses
        ]

    def __repr__(self) -> str:
        outputs, inputs = (
            ", ".join(value.name if value else "None" for value in values)
            for values in (self.outputs, self.inputs)
        )
        return f"<Node {outputs} = {self.op_type}({inputs})>"
