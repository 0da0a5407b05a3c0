"""The engine, behind the classes of the package `lanner`."""

from collections.abc import Callable
from typing import Any, NewType, Self, TypeAlias, TypeVar, final

from numpy.typing import NDArray

# A name, the type from the outside in, a shape, and whether there is a default value.
_Port: TypeAlias = tuple[str, list[int], list[int | str | None], bool]

# Capsules. Values and nodes are addresses, which only their graph's capsule keeps valid.
GraphHandle = NewType("GraphHandle", object)
TensorHandle = NewType("TensorHandle", object)
StateHandle = NewType("StateHandle", object)
QuantizerHandle = NewType("QuantizerHandle", object)

# Where an output goes: into a tensor, or into a new one on a device or, for None, on the host.
Place: TypeAlias = TensorHandle | int | None

# The members of an `lnr_dim`: an integer, and the address of an expression or None.
RawDim: TypeAlias = tuple[int, int | None]

# A name, an `lnr_attribute_kind`, and a value of that kind.
RawAttribute: TypeAlias = tuple[bytes, int, object]

# A name, whether it is sized by data, and an object with the methods of `_operators.UserOperator`.
RawOperator: TypeAlias = tuple[bytes, bool, object]

_Result = TypeVar("_Result")

VERSION: str

@final
class Session:
    def __new__(
        cls,
        model: str | bytes | GraphHandle,
        settings: dict[str, str],
        operators: list[RawOperator],
    ) -> Self:
        """Load a path, a model's bytes or a graph, with the settings of `lnr_options_set`.

        The caller keeps the operators alive, so that a cycle through them can be collected.
        """

    def inputs(self) -> list[_Port]: ...
    def outputs(self) -> list[_Port]: ...
    def property(self, key: str, /) -> str | None:
        """Return what `lnr_session_property` does."""

    def metadata(self) -> list[tuple[str, str]]: ...
    def run(
        self,
        names: object,
        feeds: object,
        places: list[Place] | None,
        state: StateHandle | None,
        terminate: bytearray | None,
        trace: list[dict[str, Any]] | None,
        /,
    ) -> list[Any] | None:
        """Run the model, or return None at once if the arguments are not in the usual form.

        That form is None or a list or tuple of outputs' names, and a dict that holds every required
        input and no other name, with values as `borrow_value` in native.h takes them, or
        tensors. `places` has an item for each output. The result is None for one that was written
        to a given tensor, and a tensor for one that was made on a device. With one of this
        session's states, any input may be left out. The run stops once the byte in `terminate` is
        set. `trace` gets a dict for each step, with what a profile says of it.
        """

    def calibrate(self, quantizer: QuantizerHandle, feeds: object, /) -> bool | None:
        """Like `run`, but hand the inputs to a quantizer of the same model, and return True."""

# States

def state_create(session: Session, outputs: list[bytes], inputs: list[bytes], /) -> StateHandle: ...
def state_grows_in_place(state: StateHandle, index: int, /) -> bool: ...

# Quantizers

def quantizer_create(graph: GraphHandle, method: bytes, /) -> QuantizerHandle: ...
def quantizer_set(quantizer: QuantizerHandle, key: str, value: str, /) -> None: ...
def quantizer_finish(
    quantizer: QuantizerHandle, progress: Callable[[int, int], object], /
) -> GraphHandle: ...

# Devices, which are addresses

def set_memory_limit(size: int, /) -> None: ...
def plugin_load(path: bytes, /) -> None: ...
def backends() -> list[tuple[str, str]]:
    """List each back end's provider and name."""

def device_find(name: str, /) -> int: ...
def device_property(device: int, key: str, /) -> str: ...
def device_operators(device: int, /) -> list[str]: ...

# Tensors

def tensor_wrap(dtype: int, dense: NDArray[Any], /) -> TensorHandle: ...
def tensor_create(device: int | None, dtype: int, shape: list[int], /) -> Any:
    """Make zeros: a tensor on a device, or an array on the host."""

def tensor_describe(tensor: TensorHandle, /) -> tuple[tuple[int, ...], int]:
    """Return the shape and the device of a tensor on a device."""

def tensor_copy(to: TensorHandle, source: TensorHandle, /) -> None: ...

# The rest stands for lanner/graph.h. A call that changes a graph holds the GIL throughout, so reads
# that hold it too are safe. The caller keeps changes away from those that release it: `Session`,
# `graph_extract`, `graph_simplify`, `graph_same_structure`, `graph_print` and `graph_save`.

def graph_create() -> GraphHandle: ...
def graph_load(path: bytes, /) -> GraphHandle: ...
def graph_load_memory(model: bytes, /) -> GraphHandle: ...
def graph_extract(
    graph: GraphHandle, inputs: list[bytes], outputs: list[bytes], /
) -> GraphHandle: ...
def graph_simplify(graph: GraphHandle, names: list[bytes], sizes: list[int], /) -> GraphHandle: ...
def graph_same_structure(a: GraphHandle, b: GraphHandle, /) -> bool: ...
def graph_print(graph: GraphHandle, flags: int, /) -> str: ...
def graph_save(graph: GraphHandle, path: bytes, /) -> None: ...

# Building

def build_input(
    graph: GraphHandle, name: bytes, dtype: int, rank: int, shape: list[RawDim] | None, /
) -> int: ...
def build_constant(graph: GraphHandle, name: bytes | None, tensor: TensorHandle, /) -> int: ...
def build(
    graph: GraphHandle,
    operator: bytes,
    inputs: list[int | None],
    attributes: list[RawAttribute],
    output_count: int,
    /,
) -> list[int]: ...
def build_output(graph: GraphHandle, value: int, name: bytes | None, /) -> None: ...
def build_atomically(graph: GraphHandle, steps: Callable[[], _Result], /) -> _Result:
    """Call `steps`, and if it raises, take out the nodes and constants that it added."""

def operator_ties_inputs(operator: bytes, a: int, b: int, /) -> bool: ...

# Walking

def graph_input_names(graph: GraphHandle, /) -> list[str]: ...
def graph_output_names(graph: GraphHandle, /) -> list[str]: ...
def graph_weight_bytes(graph: GraphHandle, /) -> int: ...
def graph_opset(graph: GraphHandle, /) -> int: ...
def graph_value(graph: GraphHandle, name: bytes, /) -> int | None: ...
def graph_nodes(graph: GraphHandle, /) -> list[int]: ...
def node_name(node: int, /) -> str: ...
def node_operator(node: int, /) -> str: ...
def node_inputs(node: int, /) -> list[int | None]: ...
def node_outputs(node: int, /) -> list[int | None]: ...
def node_attributes(node: int, /) -> list[tuple[str, int, Any]]:
    """List each name, kind and value. A tensor is copied, and a graph is borrowed."""

def value_name(value: int, /) -> str: ...
def value_dtype(value: int, /) -> tuple[int, str]:
    """Return ONNX's number for the element type, and its name."""

def value_shape(value: int, /) -> list[RawDim] | None: ...
def value_producer(value: int, /) -> int | None: ...
def value_users(value: int, /) -> list[int]: ...
def value_array(value: int, /) -> NDArray[Any] | None: ...

# Sizes

def dim_named(graph: GraphHandle, text: bytes, /) -> RawDim: ...
def dim_unknown(graph: GraphHandle, /) -> RawDim: ...
def dim_add(a: RawDim, b: RawDim, /) -> RawDim: ...
def dim_sub(a: RawDim, b: RawDim, /) -> RawDim: ...
def dim_mul(a: RawDim, b: RawDim, /) -> RawDim: ...
def dim_floor_div(a: RawDim, b: RawDim, /) -> RawDim: ...
def dim_is_known(dim: RawDim, /) -> bool: ...
def dim_format(dim: RawDim, /) -> str: ...
