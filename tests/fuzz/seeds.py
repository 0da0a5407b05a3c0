"""Writes seeds into a folder that has one folder for each of the fuzz targets."""

import contextlib
import io
import random

import numpy as np
import onnx
import onnx.printer

TARGETS = ("onnx", "text", "tensor", "cache", "run")


def _put(folder, target, name, content):
    (folder / target).mkdir(parents=True, exist_ok=True)
    (folder / target / name).write_bytes(content)


def _cache(key, value):
    """The target adds the checksum and the last mark."""
    numbers = b"".join(number.to_bytes(8, "little") for number in (1, len(key), len(value)))
    return b"LNRCACHE" + numbers + key + value


def _constant(model, spared=None):
    """Make the inputs' defaults constants, but for one, so that loading uses them."""
    copy, known = onnx.ModelProto(), {tensor.name for tensor in model.graph.initializer}
    copy.CopyFrom(model)
    del copy.graph.input[:]
    copy.graph.input.extend(p for p in model.graph.input if p.name == spared or p.name not in known)
    return copy


def loosen(model, name, keeps_rank):
    """Only one input varies, and its shape is free, so that some checks wait for the run."""
    copy = _constant(model, name)
    for port in copy.graph.input:
        if port.name == name and port.type.HasField("tensor_type"):
            for axis, size in enumerate(port.type.tensor_type.shape.dim):
                size.dim_param = f"n{axis}"
            if not keeps_rank:
                port.type.tensor_type.ClearField("shape")
    return copy


def write(folder, name, model, arrays):
    """Keep a model, with `arrays` as its inputs' defaults, and the first of those by itself."""
    tensors = [onnx.numpy_helper.from_array(array, key) for key, array in arrays.items()]
    whole = onnx.ModelProto()
    whole.CopyFrom(model)
    whole.graph.initializer.extend(tensors)
    _put(folder, "run", name, whole.SerializeToString())
    _put(folder, "onnx", name, _constant(whole).SerializeToString())
    if arrays:
        draw = random.Random(name)
        loose = loosen(whole, draw.choice(list(arrays)), keeps_rank=draw.random() < 0.3)
        for target in ("onnx", "run"):
            _put(folder, target, f"{name}-loose", loose.SerializeToString())
    with contextlib.suppress(UnicodeError):
        _put(folder, "text", name, onnx.printer.to_text(whole).encode())
    for tensor, array in zip(tensors[:1], arrays.values(), strict=False):
        kind = f"{array.dtype.name}-{array.ndim}"
        file = io.BytesIO()
        np.save(file, np.asfortranarray(array) if array.ndim == 3 else array)
        _put(folder, "tensor", f"{kind}.npy", file.getvalue())
        _put(folder, "tensor", f"{kind}.pb", tensor.SerializeToString())
        _put(folder, "cache", kind, _cache(kind.encode(), tensor.SerializeToString()[:64]))
