"""One engine's process in `lanner compare`. It is run as a script, and imports only that engine.

Each order on standard input is the name of a method here and its arguments, pickled. The answer is
its result and None, or None and a message.
"""

import importlib
import os
import pickle
import resource
import sys
import time
from typing import Any

import numpy  # noqa: F401  # It is not a part of what an engine adds to the memory.


def _peak_bytes() -> int:
    try:  # Linux's other figure would be the parent's, if that is higher.
        with open("/proc/self/status", encoding="ascii", errors="replace") as status:
            return next(1024 * int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    except OSError:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


class Worker:
    def start(self, engine: str, path: str, threads: int, feeds: dict[str, Any]) -> Any:
        """Return the version, the seconds to load, and the outputs by their names."""
        self._bare = _peak_bytes()
        module = importlib.import_module(engine)
        options = module.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        began = time.perf_counter()
        self._session = module.InferenceSession(path, options, ["CPUExecutionProvider"])
        seconds, self._feeds = time.perf_counter() - began, feeds
        names = [port.name for port in self._session.get_outputs()]
        outputs = dict(zip(names, self._session.run(None, feeds), strict=True))
        self._added = _peak_bytes() - self._bare  # Before the outputs are copied into an answer.
        return module.__version__, seconds, outputs

    def time_runs(self, seconds: float) -> list[float]:
        times: list[float] = []
        while sum(times) < seconds and len(times) < 1000:
            began = time.perf_counter()
            self._session.run(None, self._feeds)
            times.append(time.perf_counter() - began)
        return times

    def added_bytes(self) -> int:
        return self._added


def main() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    worker = Worker()
    answer: tuple[Any, str | None]
    while order := pickle.load(sys.stdin.buffer):
        try:
            answer = getattr(worker, order[0])(*order[1:]), None
        except Exception as error:
            answer = None, str(error)
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    main()
