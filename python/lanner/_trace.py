"""Collects a session's runs for a Chrome trace, under the names that ONNX Runtime's has."""

import itertools
import json
import os
import threading
import time
import weakref
from typing import Any

_MOST_EVENTS = 1_000_000  # As in ONNX Runtime. Later ones are dropped.


class Trace:
    """Its file is written when it is finished, or else when its session or the process ends."""

    def __init__(self, prefix: str) -> None:
        self.start_time_ns = time.time_ns()
        self._origin = time.perf_counter()
        self._events: list[dict[str, Any]] = []
        stem = f"{prefix}_{time.strftime('%Y-%m-%d_%H-%M-%S')}"
        self._write = weakref.finalize(self, _write, stem, self._events)

    def now(self) -> float:
        """Return the microseconds since the trace began."""
        return (time.perf_counter() - self._origin) * 1e6

    def add_run(self, began: float, steps: list[dict[str, Any]]) -> None:
        if len(self._events) >= _MOST_EVENTS:
            return
        common = {"ph": "X", "pid": os.getpid(), "tid": threading.get_native_id()}
        whole = {"cat": "Session", "name": "model_run", "ts": began, "dur": self.now() - began}
        self._events.append(common | whole | {"args": {}})
        for step in steps:
            times = {"ts": began + step["start"] * 1e6, "dur": step["seconds"] * 1e6}
            details = {key: step[key] for key in ("kernel", "device", "shape", "threads")}
            named = {"cat": "Node", "name": f"{step['node']}_kernel_time"}
            self._events.append(
                common | times | named | {"args": {"op_name": step["operator"]} | details}
            )

    def finish(self) -> str:
        """Return the file's path."""
        return self._write() or ""


def _write(stem: str, events: list[dict[str, Any]]) -> str:
    """Two sessions that start in one second do not share a file."""
    for copy in itertools.count():
        path = f"{stem}_{copy}.json" if copy else f"{stem}.json"
        try:
            with open(path, "x", encoding="ascii") as file:
                json.dump(events, file)
        except FileExistsError:
            continue
        break
    return path
