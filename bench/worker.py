"""Runs one engine on one row, in a process of its own, on the orders of `bench.lane`.

Orders arrive on standard input as pickled (method, arguments) pairs. Each is answered on standard
output with (result, None), or with (None, message) and an exit if the engine raised.
"""

import importlib
import os
import pickle
import sys
import time
from pathlib import Path

from bench.engines import ENGINES, Session, Tensors
from bench.machine import peak_resident_bytes
from bench.workloads import Step, Workload


class Worker:
    _session: Session
    _step: Step

    def import_engine(self, engine: str) -> str:
        """Returns the engine's version."""
        self._engine = ENGINES[engine]
        self._module = importlib.import_module(self._engine.module)
        return str(getattr(self._module, "__version__", None) or self._module.version())

    def load(
        self, path: Path, threads: int, workload: Workload, optimise: bool
    ) -> tuple[float, Tensors]:
        """Loads the model and takes the first step; returns the seconds and the outputs."""
        self._step = workload.start()
        start = time.perf_counter()
        self._session = self._engine.load(self._module, path, threads, optimise)
        outputs = self._step(self._session)
        return time.perf_counter() - start, outputs

    def step(self) -> tuple[float, Tensors]:
        """Takes one step; returns the seconds and the outputs."""
        start = time.perf_counter()
        outputs = self._step(self._session)
        return time.perf_counter() - start, outputs

    def time_steps(self, count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            self._step(self._session)
        return time.perf_counter() - start

    def peak_bytes(self) -> int:
        return peak_resident_bytes()


def main() -> None:
    # If the race is killed while this process is stopped, it cannot see its pipe close. Alone in
    # a process group, it is then sent SIGHUP and SIGCONT by the kernel instead of lingering.
    os.setpgid(0, 0)

    # Whatever an engine prints goes to standard error, clear of the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    worker = Worker()
    while True:
        try:
            method, arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        try:
            pickle.dump((getattr(worker, method)(*arguments), None), answers)
        except Exception as error:
            pickle.dump((None, f"{type(error).__name__}: {error}"), answers)
            raise SystemExit(1) from error
        finally:
            answers.flush()


if __name__ == "__main__":
    main()
