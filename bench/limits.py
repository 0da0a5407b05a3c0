"""Works out the least time in which this machine could do a row's work, as its model defines it.

That is the longer of two: its arithmetic at the peak rate of multiply-adds, and one read of its
weights from memory. Both rates are measured, by the loops of `limits.c`.
"""

import ctypes
import functools
import os
import platform
import shlex
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.processes import run_step

_ROUNDS = 5_000_000  # Some tens of milliseconds.
_STREAMED_FLOATS = 1 << 28  # 1 GiB, which no cache holds.
_LINE = 64  # No read straddles two lines of the cache.
_TRIES = 3


@dataclass(frozen=True)
class Work:
    flops: float
    weight_bytes: int


@dataclass(frozen=True)
class Limits:
    flops_per_second: float
    bytes_per_second: float

    def least_seconds(self, work: Work) -> float:
        return max(work.flops / self.flops_per_second, work.weight_bytes / self.bytes_per_second)

    def or_better(self, other: "Limits | None") -> "Limits":
        other = other or self
        return Limits(
            max(self.flops_per_second, other.flops_per_second),
            max(self.bytes_per_second, other.bytes_per_second),
        )


def measure_limits(threads: int, avx2: bool) -> Limits:
    """`avx2` forbids anything wider."""
    loops = _compile_loops(avx2)
    data = _streamed_data()
    share = data.nbytes // threads // _LINE * _LINE - _LINE
    first = data.ctypes.data + -data.ctypes.data % _LINE
    starts = [first + share * thread for thread in range(threads)]
    return Limits(
        _best_rate([functools.partial(loops.multiply, _ROUNDS, 0.5, 1.0)] * threads),
        _best_rate([functools.partial(loops.stream, start, share) for start in starts]),
    )


@functools.cache
def _streamed_data() -> NDArray[np.float32]:
    return np.ones(_STREAMED_FLOATS, np.float32)


@functools.cache
def _compile_loops(avx2: bool) -> ctypes.CDLL:
    target = ["-mcpu=native"]
    if platform.machine() == "x86_64":
        target = ["-march=native", *["-mno-avx512f"] * avx2]
    command = [*shlex.split(os.environ.get("CC", "cc")), "-O2", "-ffp-contract=fast", *target]
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_suffix(".c"), f"{folder}/limits.so"
        run_step("compile limits.c", [*command, "-shared", "-fPIC", source, "-o", library])
        loops = ctypes.CDLL(library)
    loops.multiply.argtypes = [ctypes.c_int64, ctypes.c_float, ctypes.c_float]
    loops.stream.argtypes = [ctypes.c_void_p, ctypes.c_int64]
    loops.multiply.restype = loops.stream.restype = ctypes.c_double
    return loops


def _best_rate(jobs: Sequence[Callable[[], float]]) -> float:
    """Runs each job on a thread of its own. Other work can only slow a try, so the best counts."""
    rates = []
    with ThreadPoolExecutor(len(jobs)) as pool:
        for _ in range(_TRIES):
            start = time.perf_counter()
            amount = sum(pool.map(lambda job: job(), jobs))
            rates.append(amount / (time.perf_counter() - start))
    return max(rates)
