"""`IOBinding`, which says where each input of a run is and where each output is to go."""

import copy
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lanner._dtypes import CONTAINERS, STRING, dtype_number
from lanner._options import RunOptions
from lanner._ort_value import OrtValue, as_runtime_errors, at_address, find_device

if TYPE_CHECKING:
    from lanner._session import InferenceSession


class _BoundTensors:
    """What the inputs and outputs of one run hold. A decoder has a hundred, on its device."""

    def __init__(self, held: list[object]) -> None:
        self._counts = Counter(map(id, held))
        self._arrays = [each for each in held if isinstance(each, np.ndarray)]

    def overlaps_another(self, held: object) -> bool:
        return self._counts[id(held)] > 1 or (
            isinstance(held, np.ndarray)
            and any(each is not held and np.may_share_memory(each, held) for each in self._arrays)
        )


class IOBinding:
    """The inputs and outputs of `InferenceSession.run_with_iobinding`, for one thread at a time."""

    def __init__(self, session: "InferenceSession") -> None:
        self._session = session
        self._inputs: dict[str, OrtValue] = {}
        # For each output, the tensor to write, or the device for a new one, where None is the host.
        self._places: dict[str, OrtValue | int | None] = {}
        self._outputs: dict[str, OrtValue] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: NDArray[Any]) -> None:
        """Bind an array. Each run reads a C-contiguous one afresh."""
        if isinstance(arr_on_cpu, np.ndarray) and dtype_number(arr_on_cpu.dtype) == STRING:
            self.bind_ortvalue_input(name, OrtValue(arr_on_cpu, [STRING]))
        else:
            self.bind_ortvalue_input(name, OrtValue.ortvalue_from_numpy(arr_on_cpu))

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """Bind dense elements at an address on the host, which must stay valid meanwhile."""
        self.bind_ortvalue_input(name, at_address(device_type, element_type, shape, buffer_ptr))

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        """Bind a value, on any device."""
        _require_ort_value(ortvalue)
        if name not in self._session._input_types:
            raise RuntimeError(f'the model has no input "{name}"')
        self._inputs[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Have each run make a new value on a device, or write one at an address on the host."""
        if buffer_ptr is not None:
            if element_type is None or shape is None:
                raise ValueError("an output at an address needs its element_type and its shape")
            value = at_address(device_type, element_type, shape, buffer_ptr)
            self.bind_ortvalue_output(name, value)
            return
        self._places[name] = find_device(device_type, device_id)
        self._outputs[name] = OrtValue(None, self._session._output_types.get(name, [0]))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        """Have each run write into a tensor, which must have the result's type and shape."""
        _require_ort_value(ortvalue)
        self._places[name] = self._outputs[name] = ortvalue

    def get_outputs(self) -> list[OrtValue]:
        """Return the outputs of the last run, in the order in which they were first bound."""
        return list(self._outputs.values())

    def copy_outputs_to_cpu(self) -> list[Any]:
        """Return copies of those outputs, as `InferenceSession.run` would give them."""
        return [
            value.numpy() if value._on_device else copy.deepcopy(value._held)
            for value in self._outputs.values()
        ]

    def clear_binding_inputs(self) -> None:
        """Unbind every input."""
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        """Unbind every output."""
        self._places.clear()
        self._outputs.clear()

    def synchronize_inputs(self) -> None:
        """Do nothing: a copy is complete when it returns."""

    def synchronize_outputs(self) -> None:
        """Do nothing: a run is complete when it returns."""

    def _run(self, options: RunOptions | None) -> None:
        if not self._places:
            raise RuntimeError("Error in execution: no output is bound")
        bound_values = (*self._inputs.values(), *self._places.values())
        tensors = _BoundTensors([each._held for each in bound_values if isinstance(each, OrtValue)])
        places = [self._place_for_engine(name, tensors) for name in self._places]
        with as_runtime_errors("Error in execution: "):
            results = self._session._run_values(list(self._places), self._inputs, places, options)
        for (name, bound), result in zip(self._places.items(), results, strict=True):
            if not isinstance(bound, OrtValue):
                self._outputs[name] = result
            elif result.has_value():
                bound.update_inplace(result)

    def _place_for_engine(self, name: str, tensors: _BoundTensors) -> Any:
        place = self._places[name]
        if not isinstance(place, OrtValue):
            # Strings and containers can only be on the host.
            outer = self._session._output_types.get(name, [STRING])[0]
            return None if outer in (STRING, *CONTAINERS.values()) else place
        # The engine must not write what it may still read, so this result is copied in later.
        return place._device() if tensors.overlaps_another(place._held) else place._target()


def _require_ort_value(value: object) -> None:
    if not isinstance(value, OrtValue):
        raise TypeError(f"the value is of type {type(value).__name__}, but must be an OrtValue")
