"""`OrtValue`, a tensor that can stay on a device between runs."""

import contextlib
import ctypes
import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lanner import _native
from lanner._dtypes import (
    CONTAINERS,
    NUMPY_DTYPES,
    OPTIONAL,
    SEQUENCE,
    STRING,
    ValueType,
    dense_array,
    dtype_number,
    type_name,
)
from lanner._errors import Fail


@contextlib.contextmanager
def as_runtime_errors(prefix: str = "") -> Iterator[None]:
    """Raise what ONNX Runtime raises for every fault of an OrtValue or an IOBinding."""
    try:
        yield
    except (Fail, ValueError) as error:
        raise RuntimeError(f"{prefix}{error}") from error


def find_device(device_type: str, device_id: int) -> int | None:
    """Return the address of a device, or None for the host."""
    backend = device_type.lower()
    if backend == "cpu":
        return None
    with as_runtime_errors():
        return _native.device_find(f"{backend}:{device_id}")


_DLPACK_HOST = 1, 0


class _Capsule:
    """A bare DLPack capsule, as NumPy takes one."""

    def __init__(self, capsule: Any) -> None:
        self._capsule = capsule

    def __dlpack__(self, **_: Any) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_HOST


class OrtValue:
    """A tensor on the host or on a device, or any other result of a run."""

    def __init__(self, held: Any, levels: ValueType) -> None:
        """Take what the extension gave: a value as `run` returns it, or a tensor on a device."""
        self._held = held
        # As in ONNX Runtime, an optional that has a value is that value.
        self._levels = levels[1:] if levels[0] == OPTIONAL and held is not None else levels

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: NDArray[Any], /, device_type: str = "cpu", device_id: int = 0
    ) -> Self:
        """Copy an array to a device. On the CPU, a C-contiguous one is used in place."""
        if not isinstance(numpy_obj, np.ndarray):
            raise RuntimeError(f"got a {type(numpy_obj).__name__}, but an OrtValue needs an array")
        dtype = _numeric_type(numpy_obj.dtype)
        if find_device(device_type, device_id) is None:
            return cls(dense_array(numpy_obj, NUMPY_DTYPES[dtype]), [dtype])
        value = cls.ortvalue_from_shape_and_type(numpy_obj.shape, dtype, device_type, device_id)
        value.update_inplace(numpy_obj)
        return value

    @classmethod
    def ortvalue_from_shape_and_type(
        cls, shape: Sequence[int], element_type: Any, device_type: str = "cpu", device_id: int = 0
    ) -> Self:
        """Make a tensor of zeros. Its type is NumPy's, or ONNX's number for one."""
        dtype, device = _numeric_type(element_type), find_device(device_type, device_id)
        sizes = [operator.index(size) for size in shape]
        with as_runtime_errors():
            return cls(_native.tensor_create(device, dtype, sizes), [dtype])

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(
        cls, data: NDArray[Any], /, onnx_element_type: int
    ) -> Self:
        """Take an array's bits as elements of another type of the same size, such as bfloat16."""
        dtype = NUMPY_DTYPES[_numeric_type(onnx_element_type)]
        if dtype.itemsize != data.itemsize:
            raise RuntimeError(f"the elements of {data.dtype} have another size than {dtype}'s")
        return cls.ortvalue_from_numpy(data.view(dtype))

    @classmethod
    def from_dlpack(cls, data: Any, /) -> Self:
        """Share the memory of a DLPack tensor or capsule on the host. A strided one is copied."""
        if not hasattr(data, "__dlpack__") and type(data).__name__ != "PyCapsule":
            raise TypeError(f"got a {type(data).__name__}, but needs a DLPack tensor or capsule")
        return cls.ortvalue_from_numpy(
            np.from_dlpack(data if hasattr(data, "__dlpack__") else _Capsule(data))
        )

    def __dlpack__(self, **options: Any) -> Any:
        """Share the tensor's memory. One on a device is copied to the host first."""
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_HOST

    def data_ptr(self) -> int:
        """Return the address of a tensor on the host."""
        if self._on_device:
            raise RuntimeError("a tensor on a device has no address that can be handed out")
        return self.numpy().ctypes.data

    def is_sparse_tensor(self) -> bool:
        """Return False: a sparse tensor is made dense when its model is loaded."""
        return False

    def has_value(self) -> bool:
        """Tell whether it is neither an empty optional nor an output that is yet to be computed."""
        return self._held is not None

    def is_tensor(self) -> bool:
        """Tell whether it holds a tensor, and not a sequence, a map or nothing."""
        return self.has_value() and self._levels[0] not in CONTAINERS.values()

    def is_tensor_sequence(self) -> bool:
        """Tell whether it holds a sequence of tensors."""
        return self.has_value() and self._levels[0] == SEQUENCE and len(self._levels) == 2

    def data_type(self) -> str:
        """Return ONNX's name for the type, such as "tensor(float)"."""
        return type_name(self._levels)

    def element_type(self) -> int:
        """Return ONNX's number for the type of the elements."""
        return self._levels[-1]

    def shape(self) -> list[int]:
        """Return the tensor's sizes."""
        self._require_tensor()
        return list(_native.tensor_describe(self._held)[0] if self._on_device else self._held.shape)

    def tensor_size_in_bytes(self) -> int:
        """Return the memory that the tensor's elements take."""
        return math.prod(self.shape()) * NUMPY_DTYPES[self.element_type()].itemsize

    def device_name(self) -> str:
        """Return "cpu", or the name of the device's back end, such as "cuda"."""
        self._require_tensor()
        device = self._device()
        return "cpu" if device is None else _native.device_property(device, "backend")

    def numpy(self) -> NDArray[Any]:
        """Return the tensor as an array: a view if it is on the host, and otherwise a copy."""
        self._require_tensor()
        if not self._on_device:
            array: NDArray[Any] = self._held.view()
            return array
        copy = self.ortvalue_from_shape_and_type(self.shape(), self.element_type())
        copy.update_inplace(self)
        return copy.numpy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        array = self.numpy()
        return np.array(array, dtype) if copy else np.asarray(array, dtype)

    def update_inplace(self, data: "NDArray[Any] | OrtValue") -> None:
        """Copy in an array, or a tensor from any device, of this type and as many elements."""
        if not isinstance(data, np.ndarray | OrtValue):
            raise TypeError(f"got a {type(data).__name__}, but needs an array or an OrtValue")
        source = data if isinstance(data, OrtValue) else self.ortvalue_from_numpy(data)
        shape, given = self.shape(), source.shape()
        if source.element_type() != self.element_type():
            raise RuntimeError(
                f"the source is a {source.data_type()}, but the OrtValue is a {self.data_type()}"
            )
        if math.prod(given) != math.prod(shape):
            raise RuntimeError(f"the source's size is {given}, but the OrtValue's is {shape}")
        if given != shape:
            source = OrtValue(source.numpy().reshape(shape), source._levels)
        with as_runtime_errors():
            if not self._on_device and not source._on_device:
                self._held[...] = source._held
            elif source is not self:
                _native.tensor_copy(self._target(), source._tensor())

    @property
    def _on_device(self) -> bool:
        return self.is_tensor() and not isinstance(self._held, np.ndarray)

    def _device(self) -> int | None:
        return _native.tensor_describe(self._held)[1] if self._on_device else None

    def _feeds(self, levels: ValueType) -> bool:
        """Tell whether an input of a type can read it on its device."""
        return self._on_device and list(levels) == list(self._levels)

    def _on_host(self) -> Any:
        """Return the value as `run` would."""
        return self.numpy() if self._on_device else self._held

    def _tensor(self) -> "_native.TensorHandle":
        self._require_tensor()
        dtype = _numeric_type(self.element_type())
        tensor: _native.TensorHandle = self._held
        return tensor if self._on_device else _native.tensor_wrap(dtype, self._held)

    def _target(self) -> "_native.TensorHandle":
        """Return the tensor for the engine to write to."""
        if isinstance(self._held, np.ndarray) and not self._held.flags.writeable:
            raise RuntimeError("the OrtValue is to be written to, but its array is read-only")
        return self._tensor()

    def _require_tensor(self) -> None:
        if not self.is_tensor():
            held = f"a {self.data_type()}" if self.has_value() else "nothing"
            raise RuntimeError(f"the OrtValue holds {held}, but must hold a tensor")


def at_address(device_type: str, element_type: Any, shape: Sequence[int], address: int) -> OrtValue:
    """Make a value over the caller's memory."""
    if device_type.lower() != "cpu":
        raise RuntimeError(f"an address on {device_type} cannot be bound: bind an OrtValue")
    number = _numeric_type(element_type)
    dtype, sizes = NUMPY_DTYPES[number], [operator.index(size) for size in shape]
    size = math.prod(sizes) * dtype.itemsize
    if min(sizes, default=0) < 0 or (size and (not address or address % dtype.itemsize)):
        raise RuntimeError(f"there can be no {dtype} tensor of shape {sizes} at {address:#x}")
    memory = memoryview((ctypes.c_char * size).from_address(address) if size else bytearray())
    return OrtValue(np.frombuffer(memory, np.uint8).view(dtype).reshape(sizes), [number])


def _numeric_type(element_type: Any) -> int:
    with as_runtime_errors():
        number = element_type if isinstance(element_type, int) else dtype_number(element_type)
        if number == STRING:
            raise RuntimeError("the type is string, but this OrtValue must be of a non-string type")
        NUMPY_DTYPES[number]  # Refuses a number that is no type of element.
    return number
