"""The onnx package's backend tests in one form, and how their outputs are compared."""

import dataclasses
import fnmatch
import functools
import os
import pickle
import warnings
import zlib
from pathlib import Path

import numpy as np
import onnx

# All that the package has: it no longer holds the cases from PyTorch.
KINDS = ("node", "simple", "real")

TRAINING = "it is for training, and is refused"
RANDOM = "its values are random draws, so only their type and shape are checked"

# The cases whose stored outputs Lanner does not try to give.
LEFT_OUT = {
    "test_adagrad*": TRAINING,
    "test_adam*": TRAINING,
    "test_*momentum*": TRAINING,
    "test_gradient_*": TRAINING,
    "test_training_dropout": RANDOM,
    "test_training_dropout_default*": RANDOM,
    "test_training_dropout_mask": RANDOM,
    "test_bernoulli*": RANDOM,
}

_BUILD = Path(os.environ.get("LANNER_BUILD", Path(__file__).parents[2] / "build"))


@dataclasses.dataclass
class Case:
    """One backend test. Its model and data stay as bytes until they are wanted."""

    name: str
    rtol: float
    atol: float
    model_bytes: bytes = dataclasses.field(repr=False)
    pickled_data: bytes = dataclasses.field(repr=False)

    @functools.cached_property
    def model(self):
        return onnx.load_from_string(self.model_bytes)


@functools.cache
def cases(kind):
    """List the cases of one kind. Making them takes seconds, so the build folder keeps them."""
    versions = f"{onnx.__version__}-{np.__version__}-{zlib.crc32(Path(__file__).read_bytes())}"
    path = _BUILD / "backend_cases" / f"{kind}-{versions}.pickle"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(f".{os.getpid()}")
        unfinished.write_bytes(pickle.dumps(_make(kind)))
        unfinished.replace(path)
    return [Case(*fields) for fields in pickle.loads(path.read_bytes())]


def matching(pattern):
    """List the cases, of any kind, whose names match a pattern of the shell's."""
    return [case for kind in KINDS for case in cases(kind) if fnmatch.fnmatch(case.name, pattern)]


def left_out(case):
    """Give the reason why a case's stored outputs do not count, or None."""
    reasons = (why for pattern, why in LEFT_OUT.items() if fnmatch.fnmatch(case.name, pattern))
    return next(reasons, None)


def inputs_of(model):
    """List the inputs that must be fed."""
    initialized = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in initialized]


def data_sets(case):
    """List pairs of inputs and expected outputs, in the forms that `run` takes and gives."""
    return pickle.loads(case.pickled_data)


def with_constant_operands(case, inputs):
    """Give a model in which every tensor but the first input is a constant, and its feeds."""
    model = onnx.load_from_string(case.model_bytes)
    ports, feeds = inputs_of(case.model), {}
    # An initializer that stayed an input could be overridden, and so would not be constant.
    del model.graph.input[:]
    for index, (port, value) in enumerate(zip(ports, inputs, strict=True)):
        if index > 0 and port.type.HasField("tensor_type"):
            model.graph.initializer.append(onnx.numpy_helper.from_array(value, port.name))
        else:
            model.graph.input.append(port)
            feeds[port.name] = value
    return model, feeds


def compare(case, outputs, expected, values=True):
    """Require the same structure, types and shapes, and values within the case's tolerance."""
    assert isinstance(outputs, list)
    for actual, wanted in zip(outputs, expected, strict=True):
        if wanted is None:
            assert actual is None, case.name
        elif isinstance(wanted, list):
            compare(case, actual, wanted, values)
        elif isinstance(wanted, dict):
            assert actual == wanted, case.name
        else:
            assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape), case.name
            if values:
                _compare_elements(case, actual, wanted)


def _compare_elements(case, actual, wanted):
    if wanted.dtype.kind in "biuO":
        np.testing.assert_array_equal(actual, wanted, err_msg=case.name)
        return
    # As in onnx's own runner: the cases' tolerance is finer than bfloat16's last place.
    rtol = max(case.rtol, 2**-6) if wanted.dtype.name == "bfloat16" else case.rtol
    wide = np.complex128 if wanted.dtype.kind == "c" else np.float64
    np.testing.assert_allclose(
        actual.astype(wide), wanted.astype(wide), rtol, case.atol, err_msg=case.name
    )


def _make(kind):
    from onnx.backend.test.loader import load_model_tests  # It is slow to import.

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # The cases overflow on purpose.
        found = sorted(load_model_tests(kind=kind), key=lambda case: case.name)
    made = []
    for case in found:
        model = case.model or onnx.load(_model_path(case))
        data = [[list(map(_value, values)) for values in pair] for pair in _stored(case, model)]
        made.append(
            (case.name, case.rtol, case.atol, model.SerializeToString(), pickle.dumps(data))
        )
    return made


def _model_path(case):
    if case.model_dir:
        return Path(case.model_dir, "model.onnx")
    return Path(onnx.__file__).parent.parent / case.url  # These lie inside the package.


def _stored(case, model):
    if case.data_sets is not None:
        return case.data_sets
    if case.model_dir:
        roles = {"input": inputs_of(model), "output": model.graph.output}
        return [
            [
                [_read(folder / f"{role}_{index}.pb", port) for index, port in enumerate(ports)]
                for role, ports in roles.items()
            ]
            for folder in sorted(Path(case.model_dir).glob("test_data_set_*"))
        ]
    path = _model_path(case)
    expected = onnx.load_tensor(path.with_name(f"{path.stem}_output_0.pb"))
    return [(map(_ramp, inputs_of(model)), [expected])]


def _read(path, port):
    if port.type.HasField("sequence_type"):
        return onnx.numpy_helper.to_list(onnx.SequenceProto.FromString(path.read_bytes()))
    return onnx.load_tensor(path)


def _ramp(port):
    shape = [size.dim_value or 1 for size in port.type.tensor_type.shape.dim]
    count = np.prod(shape)
    return (np.arange(count).reshape(shape) / count).astype(np.float32)


def _value(stored):
    if stored is None or isinstance(stored, dict):
        return stored
    if isinstance(stored, list):
        return list(map(_value, stored))
    is_proto = isinstance(stored, onnx.TensorProto)
    array = onnx.numpy_helper.to_array(stored) if is_proto else np.asarray(stored)
    return array.astype(object) if array.dtype.kind == "U" else array
