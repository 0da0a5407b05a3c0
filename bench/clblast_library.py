"""Calls CLBlast's GEMM through ctypes, on operands that stay on an OpenCL device.

The constants and the signatures are those of CL/cl.h and clblast_c.h.
"""

import contextlib
import ctypes
import ctypes.util
from collections.abc import Iterator
from ctypes import byref, c_float, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.processes import BenchError
from bench.products import Product

_DEVICE_TYPE_ALL = 0xFFFFFFFF
_DEVICE_NAME = 0x102B
_MEM_READ_WRITE = 1 << 0
_MEM_COPY_HOST_PTR = 1 << 5
_ROW_MAJOR = 101
_TRANSPOSE = {False: 111, True: 112}
_MOST_HANDLES = 64


def _open(name: str, package: str) -> ctypes.CDLL:
    path = ctypes.util.find_library(name)
    if path is None:
        raise BenchError(f"found no lib{name}: on Debian, install {package}")
    return ctypes.CDLL(path)


def _call(function: Any, *arguments: object) -> None:
    if status := function(*arguments):
        raise BenchError(f"{function.__name__} failed with status {status}")


def _create(function: Any, *arguments: object) -> c_void_p:
    """Calls a function that returns a handle, and whose last argument receives its status."""
    status = c_int32()
    function.restype = c_void_p
    handle = function(*arguments, byref(status))
    if status.value:
        raise BenchError(f"{function.__name__} failed with status {status.value}")
    return c_void_p(handle)


def _list(function: Any, *arguments: object) -> list[c_void_p]:
    handles, count = (c_void_p * _MOST_HANDLES)(), c_uint32()
    function(*arguments, _MOST_HANDLES, handles, byref(count))  # A failure lists nothing.
    return [c_void_p(handle) for handle in handles[: count.value]]


class Library:
    """CLBlast, with a queue on the device that has a given name."""

    def __init__(self, device_name: str) -> None:
        self.opencl = _open("OpenCL", "ocl-icd-libopencl1")
        self.clblast = _open("clblast", "libclblast1")
        device = self._find_device(device_name)
        self.context = _create(self.opencl.clCreateContext, None, 1, byref(device), None, None)
        self.queue = _create(self.opencl.clCreateCommandQueue, self.context, device, c_uint64(0))

    def _find_device(self, wanted: str) -> c_void_p:
        for platform in _list(self.opencl.clGetPlatformIDs):
            for device in _list(self.opencl.clGetDeviceIDs, platform, c_uint64(_DEVICE_TYPE_ALL)):
                name = ctypes.create_string_buffer(1024)
                size = c_size_t(len(name))
                _call(self.opencl.clGetDeviceInfo, device, _DEVICE_NAME, size, name, None)
                if name.value.decode().strip() == wanted.strip():
                    return device
        raise BenchError(f"OpenCL has no device named {wanted}")

    @contextlib.contextmanager
    def upload(self, array: NDArray[Any]) -> Iterator[c_void_p]:
        flags, size = c_uint64(_MEM_READ_WRITE | _MEM_COPY_HOST_PTR), c_size_t(array.nbytes)
        data = c_void_p(array.ctypes.data)
        buffer = _create(self.opencl.clCreateBuffer, self.context, flags, size, data)
        try:
            yield buffer
        finally:
            _call(self.opencl.clReleaseMemObject, buffer)


class Gemm:
    """One product. Its workspace is allocated once, as Lanner's is, and `stack` frees it all."""

    def __init__(
        self,
        library: Library,
        stack: contextlib.ExitStack,
        product: Product,
        a: NDArray[np.float32],
        b: NDArray[np.float32],
    ) -> None:
        self._library = library
        self._y = np.zeros((product.rows, product.columns), np.float32)
        m, n, k = (c_size_t(size) for size in (product.rows, product.columns, product.depth))
        form = (_ROW_MAJOR, _TRANSPOSE[False], _TRANSPOSE[product.transposed], m, n, k)
        # Each is an offset and a leading dimension.
        in_a, in_b, in_y = ((c_size_t(0), c_size_t(each.shape[1])) for each in (a, b, self._y))
        queue, size = byref(library.queue), c_size_t()
        measure = library.clblast.CLBlastSGemmTempBufferSize
        _call(measure, *form, *in_a, *in_b, *in_y, queue, byref(size))

        workspace = np.zeros(max(size.value, 1), np.uint8)
        on_a, on_b, self._on_y, on_workspace = (
            stack.enter_context(library.upload(each)) for each in (a, b, self._y, workspace)
        )
        operands = (c_float(1), on_a, *in_a, on_b, *in_b, c_float(0), self._on_y, *in_y)
        self._arguments = (*form, *operands, queue, None, on_workspace)

    def run(self) -> None:
        _call(self._library.clblast.CLBlastSgemmWithTempBuffer, *self._arguments)
        _call(self._library.opencl.clFinish, self._library.queue)

    def result(self) -> NDArray[np.float32]:
        part = (c_size_t(0), c_size_t(self._y.nbytes), c_void_p(self._y.ctypes.data))
        read, blocking = self._library.opencl.clEnqueueReadBuffer, 1
        _call(read, self._library.queue, self._on_y, blocking, *part, 0, None, None)
        return self._y
