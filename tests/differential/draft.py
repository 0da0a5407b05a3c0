"""A graph in the making, which can be written in float32 or in float64."""

import math
import random
from typing import NamedTuple

import numpy as np
import onnx

from tests import support

# A few units in float32's last place.
_NOISE = 2.0**-22
_NORMALS = np.random.default_rng(0).standard_normal(1 << 16)


class Value(NamedTuple):
    name: str
    shape: tuple[int, ...]


class Draft:
    def __init__(self, shape, free):
        """`free` has a bit for each axis of the input whose size the model does not state."""
        self.inputs = {"x": (tuple(shape), free)}
        self.values = [Value("x", tuple(shape))]  # What the pieces have given.
        self.outputs = []
        self.random = random.Random(0)
        self._lines = []  # Each with its result's name, if that is a real number.
        self._constants = {}
        self._reals = set()

    def pick(self, *choices):
        return self.random.choice(choices)

    def misses(self):
        """Tell whether to make this part of a pattern slightly different."""
        return self.random.random() < 0.08

    def exact(self, array):
        """Add a constant that keeps its type."""
        name = f"c{len(self._constants)}"
        self._constants[name] = np.asarray(array)
        return Value(name, np.shape(array))

    def ints(self, *numbers):
        return self.exact(np.array(numbers, np.int64))

    def real(self, array):
        value = self.exact(np.asarray(array, np.float32))
        self._reals.add(value.name)
        return value

    def draw(self, *shape):
        """Take a stretch of normal numbers, which is quicker than seeding a generator."""
        start, count = self.random.randrange(_NORMALS.size // 2), math.prod(shape)
        return _NORMALS.take(np.arange(start, start + count), mode="wrap").reshape(shape)

    def weights(self, *shape, fan=1):
        """Add seeded weights, which now and then are an input instead."""
        if self.misses() and shape:
            name = f"x{len(self.inputs)}"
            self.inputs[name] = (shape, 0)
            return self.op("Mul", Value(name, shape), self.real(fan**-0.5))
        return self.real(self.draw(*shape) / fan**0.5)

    def positive(self, *shape):
        return self.real(np.abs(self.draw(*shape)) + 0.5)

    def like(self, x):
        """Give an earlier value of the same shape, which may be `x` itself."""
        return self.pick(*(value for value in self.values if value.shape == x.shape), x)

    def op(self, operator, *inputs, shape=None, real=True, **attributes):
        """Add a node. Its shape, unless given, is that of its inputs broadcast together."""
        name = f"v{len(self._lines)}"
        given = ", ".join(f"{key} = {_spell(value)}" for key, value in attributes.items())
        call = f"{operator}{f'<{given}>' if given else ''}({', '.join(x.name for x in inputs)})"
        self._lines.append((name, call, real))
        shape = np.broadcast_shapes(*(x.shape for x in inputs)) if shape is None else shape
        return Value(name, tuple(int(size) for size in shape))

    def leak(self, value):
        """Now and then make a value inside a pattern an output, which must keep it from fusing."""
        if self.random.random() < 0.03:
            self.outputs.append(value.name)
        return value

    def feeds(self, dtype):
        rng = np.random.default_rng(len(self._lines))
        drawn = {name: rng.standard_normal(shape) for name, (shape, _) in self.inputs.items()}
        return {name: array.astype(np.float32).astype(dtype) for name, array in drawn.items()}

    def model(self, dtype, noise_seed=None):
        """With a seed, every value is disturbed as if it had been rounded to float32."""
        kind = "float" if dtype == np.float32 else "double"
        ports = ", ".join(f"{kind}[{_sizes(*port)}] {name}" for name, port in self.inputs.items())
        lines = [
            line
            for index, (name, call, real) in enumerate(self._lines)
            for line in (
                self._disturbed(name, call, 1000 * noise_seed + index)
                if real and noise_seed is not None
                else [f"{name} = {call}"]
            )
        ]
        number = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        body = "\n".join(lines).replace('"REAL"', str(number))
        constants = {
            name: array.astype(dtype) if name in self._reals else array
            for name, array in self._constants.items()
        }
        outputs = ", ".join(dict.fromkeys(self.outputs))
        return support.build(f"({ports}) => ({outputs}) {{\n{body}\n}}", 24, **constants)

    def _disturbed(self, name, call, seed):
        """Noise in proportion to each element and, at a piece's end, to the largest.

        Sums and approximated functions have the second kind. Within a piece it would spread the
        infinities of a mask.
        """
        bounds = f"low = {-_NOISE:.9e}, high = {_NOISE:.9e}, seed = {seed}.0"
        ends_piece = any(value.name == name for value in self.values)
        return [
            f"{name}a = {call}",
            f"{name}b = RandomUniformLike<{bounds}>({name}a)",
            f"{name}c = Abs({name}a)",
            f"{name}d = ReduceMax<keepdims = 0>({name}c)",
            f"{name}e = Mul({name}b, {name}{'d' if ends_piece else 'c'})",
            f"{name}f = IsNaN({name}e)",
            f"{name}g = IsInf({name}e)",
            f"{name}h = Or({name}f, {name}g)",
            f"{name}i = Add({name}a, {name}e)",
            f"{name} = Where({name}h, {name}a, {name}i)",
        ]


def _spell(value):
    return f'"{value}"' if isinstance(value, str) else repr(value)


def _sizes(shape, free):
    return ",".join("?" if free >> axis & 1 else str(size) for axis, size in enumerate(shape))
