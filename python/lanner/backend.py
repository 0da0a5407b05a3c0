"""ONNX's standard backend interface. Unlike the rest of the package, it needs `onnx`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from lanner._dtypes import dtype_number
from lanner._errors import Fail, InvalidArgument
from lanner._session import InferenceSession

__all__ = [
    "Backend",
    "BackendRep",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]


class BackendRep(base.BackendRep):
    """A prepared model."""

    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._input_names = [port.name for port in session.get_inputs()]
        self._results = base.namedtupledict(
            "Outputs", [port.name for port in session.get_outputs()]
        )

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Run on a dict, a list in the order of the inputs that have no default, or one array.

        The result is a tuple that outputs' names index too.
        """
        return self._results(*self._session.run(None, _feeds(self._input_names, inputs)))


class Backend(base.Backend):
    """Runs models on the CPU. Keywords that `InferenceSession` takes are passed on to it."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        """Tell whether it is "CPU", with or without a number."""
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: Any, device: str = "CPU", **kwargs: Any) -> bool:
        """Tell whether `prepare` succeeds."""
        try:
            cls.prepare(model, device, **kwargs)
        except Fail:
            return False
        return True

    @classmethod
    def prepare(cls, model: Any, device: str = "CPU", **kwargs: Any) -> BackendRep:
        """Load a ModelProto, or anything that `InferenceSession` takes."""
        if not cls.supports_device(device):
            raise InvalidArgument(f'the device is "{device}", but must be "CPU"')
        source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
        return BackendRep(InferenceSession(source, **kwargs))

    @classmethod
    def run_model(
        cls, model: Any, inputs: Any, device: str = "CPU", **kwargs: Any
    ) -> tuple[Any, ...]:
        """Prepare a model, and run it once."""
        return cls.prepare(model, device, **kwargs).run(inputs)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: object = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Run one node, in the newest opset unless `opset_version` gives that of its domain.

        `inputs` has a value for each input that is not absent. The outputs' types are inferred.
        """
        feeds = _feeds([name for name in node.input if name], inputs)
        graph = onnx.helper.make_graph(
            [node],
            node.op_type,
            [onnx.helper.make_value_info(name, _type_of(value)) for name, value in feeds.items()],
            [onnx.ValueInfoProto(name=name) for name in node.output if name],
        )
        opsets = {
            "": onnx.defs.onnx_opset_version(),
            "ai.onnx.ml": onnx.defs.onnx_ml_opset_version(),
        }
        opsets[node.domain] = kwargs.pop("opset_version", opsets.get(node.domain, 1))
        imports = [onnx.helper.make_opsetid(*entry) for entry in opsets.items()]
        model = onnx.helper.make_model(graph, opset_imports=imports)
        return cls.run_model(model, feeds, device, **kwargs)


def _feeds(names: Sequence[str], inputs: Any) -> Mapping[str, object]:
    if isinstance(inputs, Mapping):
        return inputs
    values = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(values) != len(names):
        raise InvalidArgument(f"got {len(values)} inputs, but the model takes {len(names)}")
    return dict(zip(names, values, strict=True))


def _type_of(value: object) -> onnx.TypeProto:
    """Take a list of arrays or dicts for a sequence. An empty one holds float32 tensors."""
    if isinstance(value, list) and all(isinstance(item, np.ndarray | Mapping) for item in value):
        return onnx.helper.make_sequence_type_proto(_type_of(value[0] if value else np.float32()))
    if isinstance(value, Mapping):
        keys, values = (dtype_number(np.array([*part]).dtype) for part in (value, value.values()))
        return onnx.helper.make_map_type_proto(keys, onnx.helper.make_tensor_type_proto(values, []))
    return onnx.helper.make_tensor_type_proto(dtype_number(np.asarray(value).dtype), None)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
