"""Translates the names of types, for programs that bind PyTorch's tensors."""

import importlib
from typing import Any

import numpy as np

from lanner import InferenceSession

_RENAMED = {"float": "float32", "double": "float64"}


def _plain_name(ort_type: str) -> str:
    name = ort_type.removeprefix("tensor(").removesuffix(")")
    if name == ort_type:
        raise ValueError(f"{ort_type} is not the type of a tensor")
    return _RENAMED.get(name, name)


def _types(session: InferenceSession) -> dict[str, str]:
    return {port.name: port.type for port in (*session.get_inputs(), *session.get_outputs())}


class TypeHelper:
    """Between a `NodeArg`'s type, such as "tensor(float)", and NumPy's and PyTorch's."""

    @staticmethod
    def get_input_type(ort_session: InferenceSession, name: str) -> str:
        if name not in (types := _types(ort_session)):
            raise ValueError(f'the model has no input or output "{name}"')
        return types[name]

    get_output_type = get_input_type

    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> Any:
        return np.dtype(_plain_name(ort_type)).type

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> Any:
        return getattr(importlib.import_module("torch"), _plain_name(ort_type))

    @staticmethod
    def numpy_type_to_torch_type(numpy_type: Any) -> Any:
        return getattr(importlib.import_module("torch"), np.dtype(numpy_type).name)

    @staticmethod
    def torch_type_to_numpy_type(torch_type: Any) -> Any:
        return np.dtype(str(torch_type).removeprefix("torch.")).type

    @staticmethod
    def get_io_numpy_type_map(ort_session: InferenceSession) -> dict[str, Any]:
        types = _types(ort_session)
        return {name: TypeHelper.ort_type_to_numpy_type(types[name]) for name in types}

    @staticmethod
    def get_io_torch_type_map(ort_session: InferenceSession) -> dict[str, Any]:
        types = _types(ort_session)
        return {name: TypeHelper.ort_type_to_torch_type(types[name]) for name in types}
