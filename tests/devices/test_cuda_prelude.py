"""The conversions of halves that CUDA's prelude has for compilers without PTX, such as MUSA's.

The doubles run OpenCL's prelude in its place, so these are compiled for the host instead.
"""

import ctypes
import shutil
import subprocess

import numpy as np
import pytest

from tests import support

HOST = """
#define __device__
#define __forceinline__ inline
#include <math.h>
struct float4 { float x, y, z, w; };
float4 make_float4(float, float, float, float);
unsigned __umulhi(unsigned, unsigned);

#include "prelude_cuda.cl"

extern "C" void widen(const half_bits *x, float *y, int count) {
    for (int i = 0; i < count; i++) y[i] = half_to_float(x[i]);
}
extern "C" void narrow(const float *x, half_bits *y, int count) {
    for (int i = 0; i < count; i++) y[i] = float_to_half(x[i]);
}
"""

HALVES = np.arange(1 << 16).astype(np.uint16).view(np.float16)


@pytest.fixture(scope="module")
def prelude(tmp_path_factory, pytestconfig):
    support.require(shutil.which("c++"), "there is no C++ compiler")
    library = tmp_path_factory.mktemp("prelude") / "prelude.so"
    kernels = pytestconfig.rootpath / "src/backends/gpu/kernels"
    words = ["c++", "-x", "c++", "-shared", "-fPIC", f"-I{kernels}", "-", "-o", library]
    subprocess.run(words, input=HOST.encode(), check=True)
    return ctypes.CDLL(library)


def assert_converts(function, x, dtype):
    y = np.empty(x.shape, dtype)
    function(x.ctypes, y.ctypes, x.size)
    with np.errstate(over="ignore", invalid="ignore"):
        expected = x.astype(dtype)
    np.testing.assert_array_equal(y, expected)
    np.testing.assert_array_equal(np.signbit(y), np.signbit(expected))


def test_every_half_widens(prelude):
    assert_converts(prelude.widen, HALVES, np.float32)


def test_floats_round_to_the_nearest_half_and_ties_to_the_even_one(prelude):
    steps = np.append(HALVES[:0x7C00].astype(np.float32), np.float32(65536))
    ties = ((steps[:-1] + steps[1:]) / 2).view(np.uint32)
    anything = np.random.default_rng(0).integers(0, 1 << 31, 100_000, np.uint32)
    extremes = np.array([np.inf, np.nan], np.float32).view(np.uint32)
    bits = np.concatenate([steps.view(np.uint32), ties - 1, ties, ties + 1, anything, extremes])
    assert_converts(prelude.narrow, np.append(bits, bits | 1 << 31).view(np.float32), np.float16)
