"""Applies an operator or a function of `nn` to Python's arguments."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from lanner import _native, _value
from lanner._attributes import Kind, encode_attribute, hidden_kind
from lanner._dim import Dim, to_raw
from lanner._errors import InvalidGraph
from lanner._operands import converted, is_integral, is_number, plain_array, wide_array
from lanner._plain import blame, encode_text, to_tensor

if TYPE_CHECKING:
    from lanner._graph import Graph
    from lanner._native import RawDim
    from lanner._value import Value


def apply(
    graph: Graph,
    operator: str,
    operands: Mapping[str, object],
    attributes: Mapping[str, object],
    kinds: Mapping[str, Kind] = {},
    count: int = 1,
) -> tuple[Value, ...]:
    """Add a node and whatever its operands need, all or none.

    The keys of `operands` name them in messages. An attribute that is None is left out.
    """
    name = encode_text(operator)
    encoded = []
    for key, attribute in attributes.items():
        if attribute is not None:
            with blame(f"{operator}: {key}"):
                kind = kinds.get(key) or hidden_kind(operator, key)
                encoded.append(encode_attribute(graph, key, attribute, kind))

    def steps() -> list[int]:
        inputs = _Inputs(graph, operator, operands).addresses()
        return _native.build(graph._handle, name, inputs, encoded, count)

    with graph._whole():
        addresses = _native.build_atomically(graph._handle, steps)
    return tuple(_value.Value._at(graph, address) for address in addresses)


class _Inputs:
    """Makes values of the operands of one node."""

    def __init__(self, graph: Graph, operator: str, operands: Mapping[str, object]) -> None:
        self._graph = graph
        self._operator = operator
        self._labels = list(operands)
        self._operands = list(operands.values())
        self._values: dict[int, Value] = {}

    def addresses(self) -> list[int | None]:
        # Numbers and lists come last, since they may take their types from the others.
        for index, operand in sorted(enumerate(self._operands), key=lambda pair: _turn(pair[1])):
            if operand is not None:
                with blame(f"{self._operator}: {self._labels[index]}"):
                    self._values[index] = self._convert(index, operand)
        values = (self._values.get(index) for index in range(len(self._operands)))
        return [value._address if value else None for value in values]

    def _convert(self, index: int, operand: object) -> Value:
        if isinstance(operand, _value.Value):
            return self._graph._own(operand)
        if isinstance(operand, list | tuple) and any(isinstance(item, Dim) for item in operand):
            return self._sizes([to_raw(self._graph, size) for size in operand])
        if is_number(operand) or (isinstance(operand, list | tuple) and _has_floats(operand)):
            return self._like(operand, self._neighbour(index))
        return self._constant(plain_array(operand))

    def _neighbour(self, index: int) -> Value | None:
        """Find an input whose type this one should have, and prefer one whose type is known."""
        # An exponent may have any type, but in the base's it keeps its precision.
        always = self._operator == "Pow" or self._operator.startswith("nn.")
        name = encode_text(self._operator)
        tied = [
            value
            for other, value in self._values.items()
            if always or _native.operator_ties_inputs(name, index, other)
        ]
        return min(tied, key=lambda value: value.dtype is None, default=None)

    def _like(self, operand: object, neighbour: Value | None) -> Value:
        if neighbour is None:
            return self._constant(plain_array(operand))
        if neighbour.dtype is None:
            operands = {"input": wide_array(operand), "target_type": neighbour}
            return apply(self._graph, "CastLike", operands, {})[0]
        if is_number(operand) or not is_integral(neighbour.dtype):
            return self._constant(converted(operand, neighbour.dtype))
        return self._constant(plain_array(operand))

    def _sizes(self, sizes: list[RawDim]) -> Value:
        attribute = (b"sizes", Kind.DIMS, sizes)
        (address,) = _native.build(self._graph._handle, b"nn.dims", [], [attribute], 1)
        return _value.Value._at(self._graph, address)

    def _constant(self, array: NDArray[Any]) -> Value:
        address = _native.build_constant(self._graph._handle, None, to_tensor(array))
        return _value.Value._at(self._graph, address)


def _has_floats(items: object) -> bool:
    return wide_array(items).dtype.kind == "f"


def _turn(operand: object) -> int:
    """Order operands from the most definite type to the least: in Range(0, 1, 0.1), all float."""
    if is_number(operand):
        return 2 if isinstance(operand, float) else 3
    return 1 if isinstance(operand, list | tuple) else 0


def graph_of(operator: str, operands: Mapping[str, object]) -> Graph:
    """Return the graph of the first operand that is a value."""
    for operand in operands.values():
        if isinstance(operand, _value.Value):
            return operand._graph
    for label, operand in operands.items():
        if operand is not None:
            with blame(f"{operator}: {label}"):
                plain_array(operand)
    first = next(iter(operands), "an input")
    raise InvalidGraph(
        f"{operator}: {first} must be a value of a graph: Graph.constant makes one of an array"
    )
