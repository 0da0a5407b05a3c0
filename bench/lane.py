"""Drives one engine's worker process, which is kept stopped except while it carries out an order.

Stopping matters because thread pools spin after a call, on the cores that the next engine needs.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any, cast

from bench.converters import model_for
from bench.engines import ENGINES, Tensors
from bench.processes import REPOSITORY, BenchError
from bench.workloads import Workload


class Lane:
    """The methods are those of `bench.worker.Worker`; any failure of the engine is a BenchError."""

    def __init__(self, engine: str) -> None:
        self.engine = engine
        self.cores: set[int] | None = None  # That it is held to.
        self._process = subprocess.Popen(
            [sys.executable, "-m", "bench.worker"],
            cwd=REPOSITORY,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # NumPy's BLAS would start a pool of its own, which no engine uses.
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )

    def import_engine(self) -> str:
        return cast(str, self._order("import_engine", self.engine))

    def load(
        self, path: Path, threads: int, workload: Workload, optimise: bool = True
    ) -> tuple[float, Tensors]:
        path = model_for(self.engine, path)
        if threads == 1 and hasattr(os, "sched_setaffinity"):
            # A shared machine's cores differ in speed for minutes on end, so all take the same one.
            self.cores = {max(os.sched_getaffinity(0))}
            os.sched_setaffinity(self._process.pid, self.cores)
        return cast(tuple[float, Tensors], self._order("load", path, threads, workload, optimise))

    def step(self) -> tuple[float, Tensors]:
        return cast(tuple[float, Tensors], self._order("step"))

    def time_steps(self, count: int) -> float:
        return cast(float, self._order("time_steps", count))

    def peak_bytes(self) -> int:
        return cast(int, self._order("peak_bytes"))

    def close(self) -> None:
        self._process.kill()
        # This closes the pipes, one of which may hold an order that a dead worker never read.
        with contextlib.suppress(BrokenPipeError):
            self._process.__exit__(None, None, None)

    def _order(self, method: str, *arguments: object) -> Any:
        process = self._process
        assert process.stdin is not None
        assert process.stdout is not None
        title = ENGINES[self.engine].title

        process.send_signal(signal.SIGCONT)
        try:
            pickle.dump((method, arguments), process.stdin)
            process.stdin.flush()
            result, failure = pickle.load(process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            raise BenchError(f"{title} {_describe_exit(process.wait())}") from None
        if failure is not None:
            raise BenchError(f"{title} raised {failure}")

        # The signal takes a moment to reach every thread; the next engine waits until it has.
        os.kill(process.pid, signal.SIGSTOP)
        _, status = os.waitpid(process.pid, os.WUNTRACED)
        if not os.WIFSTOPPED(status):
            raise BenchError(f"{title} {_describe_exit(os.waitstatus_to_exitcode(status))}")
        return result


def _describe_exit(status: int) -> str:
    if status < 0:
        return f"was killed by {signal.Signals(-status).name}"
    return f"exited with status {status}"
