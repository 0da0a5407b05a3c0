"""The Python half of `lanner compare`, which has written the inputs to files by now.

Its arguments are the model, the threads, the tolerance, "json" or "text", and then each input's
name and file.
"""

import contextlib
import importlib.util
import json
import math
import os
import pickle
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from lanner._divergence import difference, first_divergence
from lanner._errors import Fail

_ENGINES = {"lanner": "Lanner", "onnxruntime": "ONNX Runtime"}
_ROUNDS, _TURN_SECONDS = 5, 0.15
_REST_SECONDS = 0.06  # For the threads of one engine to stop spinning before the other's turn.
_MOST_OUTPUTS_LISTED = 8


class _Engine:
    def __init__(self, name: str) -> None:
        self.name = name
        script = Path(__file__).with_name("_compare_worker.py")
        self._process = subprocess.Popen(
            [sys.executable, "-P", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def order(self, *order: object) -> Any:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(order, self._process.stdin)
            self._process.stdin.flush()
            result, problem = pickle.load(self._process.stdout)
        except (BrokenPipeError, EOFError):
            problem = f"its process ended with status {self._process.wait()}"
        if problem is not None:
            raise Fail(f"{_ENGINES[self.name]} cannot run the model: {problem}")
        return result

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()


def _race(path: str, threads: int, feeds: dict[str, Any]) -> tuple[dict[str, Any], list[Any]]:
    """Return each engine's figures, and their outputs."""
    with contextlib.ExitStack() as stack:
        engines = [stack.enter_context(contextlib.closing(_Engine(name))) for name in _ENGINES]
        starts = [each.order("start", each.name, path, threads, feeds) for each in engines]
        if "lanner" in starts[1][0]:
            raise Fail("the onnxruntime here is Lanner's alias: compare needs the real one")
        times: list[list[float]] = [[], []]
        for turn in range(2 * _ROUNDS):
            time.sleep(_REST_SECONDS)
            times[turn % 2] += engines[turn % 2].order("time_runs", _TURN_SECONDS)
        figures = {
            each.name: {
                "version": version,
                "run_seconds": statistics.median(runs),
                "load_seconds": load,
                "peak_bytes": each.order("added_bytes"),
            }
            for each, (version, load, _), runs in zip(engines, starts, times, strict=True)
        }
    return figures, [outputs for *_, outputs in starts]


def _explain(path: str, feeds: dict[str, Any], tolerance: float) -> dict[str, Any]:
    try:
        found = first_divergence(path, feeds, tolerance)
    except Exception as error:
        return {"node": None, "reason": f"the model cannot be cut: {error}"}
    if not found:
        return {"node": None, "reason": "they agreed when they were run again"}
    return {"node": found[0].name, "operator": found[0].op_type, "difference": found[1]}


def _shown(text: str) -> str:
    return "".join(each if each.isprintable() else "?" for each in text)


def _print_text(report: dict[str, Any]) -> None:
    ours, theirs = (report["engines"][name] for name in _ENGINES)
    print(
        f"{'':16}{'Lanner ' + ours['version']:>16}{'ONNX Runtime ' + theirs['version']:>24}   Ratio"
    )
    for title, key, unit, scale in [
        ("Latency", "run_seconds", "ms", 1e3),
        ("Load time", "load_seconds", "ms", 1e3),
        ("Peak memory", "peak_bytes", "MB", 1e-6),
    ]:
        mine, other = (
            f"{each[key] * scale:.{3 if each[key] * scale < 10 else 1}f} {unit}"
            for each in (ours, theirs)
        )
        print(f"{title:16}{mine:>16}{other:>24}{theirs[key] / (ours[key] or math.nan):7.2f}×")
    print("A ratio above 1 is in Lanner's favour. Memory is what the engine adds to Python's.\n")
    worst = sorted(report["differences"].items(), key=lambda item: -item[1])
    for name, apart in worst[:_MOST_OUTPUTS_LISTED]:
        print(f"{_shown(name)} differs by {apart:.1e} of its largest value")
    verdict = "agree" if report["agree"] else "do NOT agree"
    print(f"The answers {verdict}, within {report['tolerance']:g}.")
    if cause := report["divergence"]:
        if cause["node"] is None:
            print(f"No node can be named: {_shown(cause['reason'])}")
        else:
            where = _shown(f'node "{cause["node"]}" ({cause["operator"]})')
            print(f"They first diverge at {where}, by {cause['difference']:.1e}.")


def main(path: str, threads: str, tolerance: str, form: str, *inputs: str) -> int:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    if not importlib.util.find_spec("onnxruntime"):
        raise Fail("compare needs ONNX Runtime: pip install onnxruntime")
    feeds = {name: np.load(file) for name, file in zip(inputs[::2], inputs[1::2], strict=True)}
    feeds = {
        name: each.astype(object) if each.dtype.kind == "U" else each
        for name, each in feeds.items()
    }
    figures, (ours, theirs) = _race(path, int(threads), feeds)
    differences = {name: difference(ours[name], theirs[name]) for name in theirs}
    agree = max(differences.values()) <= float(tolerance)
    report = {
        "model": path,
        "engines": figures,
        "tolerance": float(tolerance),
        "differences": differences,
        "agree": agree,
        "divergence": None if agree else _explain(path, feeds, float(tolerance)),
    }
    if form == "json":  # As in the rest of the command, what is not finite is null.
        print(json.dumps(json.loads(json.dumps(report), parse_constant=lambda _: None), indent=2))
    else:
        _print_text(report)
    return 0 if agree else 3


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except Fail as error:
        sys.exit(f"lanner: {_shown(str(error))}")
    except KeyboardInterrupt:
        sys.exit(130)
