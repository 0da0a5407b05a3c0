"""The real cuBLASLt and cuDNN, on layers large and even enough for their fastest kernels."""

from functools import partial

import pytest

from tests import support
from tests.devices import layers

pytestmark = pytest.mark.skipif(
    support.DEVICE_PROVIDER != layers.CUDA, reason="it needs an NVIDIA GPU as LANNER_TEST_DEVICE"
)

dense = partial(layers.dense, rows=64, depth=256, columns=128)
pointwise = partial(layers.conv, x=[2, 64, 14, 14], w=[64, 64, 1, 1])
conv = partial(layers.conv, x=[1, 32, 14, 14], w=[32, 32, 3, 3], attributes="pads = [1, 1, 1, 1]")
stem = partial(conv, x=[1, 3, 32, 32], w=[32, 3, 7, 7], attributes="pads=[3,3,3,3], strides=[2,2]")

LAYERS = {
    "dense": ("cublaslt", partial(dense, bias=False)),
    "dense-residual": ("cublaslt", partial(dense, residual=True)),
    "dense-erf": ("cublaslt", partial(dense, activation="erf")),
    "dense-tanh": ("cublaslt", partial(dense, activation="tanh")),
    "pointwise": ("cublaslt", partial(pointwise, residual=True, activation="relu")),
    "conv": ("cudnn", conv),
    "conv-relu": ("cudnn", partial(conv, activation="relu")),
    "conv-residual": ("cudnn", partial(conv, residual=True, activation="relu")),
    "stem": ("cudnn", partial(stem, activation="relu")),
}


@pytest.mark.parametrize(("dtype", "tf32"), [("float32", 0), ("float32", 1), ("float16", 0)])
@pytest.mark.parametrize("name", LAYERS)
def test_a_library_takes_the_layer_and_all_its_algorithms_agree(name, dtype, tf32):
    library, make = LAYERS[name]
    check = partial(layers.check, make(dtype), use_tf32=tf32, tolerance=2e-3 if tf32 else None)
    step = check(algorithm=library)
    if library not in step["algorithms"].split():
        pytest.skip(f"{library} is not installed")
    assert step["kernel"] == library
    for algorithm in step["algorithms"].split():
        if algorithm.startswith(("cublaslt", "cudnn")):
            check(algorithm=algorithm)
