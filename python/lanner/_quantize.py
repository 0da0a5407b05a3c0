"""`quantize`, which writes a smaller and faster model and says what that cost."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from lanner import _native
from lanner._graph import Graph
from lanner._plain import encode_text
from lanner._session import InferenceSession

_Feeds = Mapping[str, object]
_Progress = Callable[[str, int, int], object]


@dataclass(frozen=True)
class QuantizationReport:
    """The weights' bytes before and after, and how far each float output moved.

    An error is the root of the summed squares of the differences, over that of the original's
    values, through all the samples. Without samples there are none.
    """

    __module__ = "lanner"

    bytes_before: int
    bytes_after: int
    errors: dict[str, float]

    def __str__(self) -> str:
        lines = [f"weights: {self.bytes_before:,} bytes before, {self.bytes_after:,} after"]
        lines += [f"error of {name}: {error:.3g}" for name, error in self.errors.items()]
        return "\n".join(lines)


def quantize(
    model: str | bytes | os.PathLike[str] | Graph,
    destination: str | os.PathLike[str],
    method: str = "dynamic",
    samples: Iterable[_Feeds] = (),
    *,
    block_size: int = 32,
    accuracy_level: int = 4,
    progress: _Progress | None = None,
) -> QuantizationReport:
    """Write `model` with "float16", "int8" or "int4" weights, or in "dynamic" or "static" int8.

    Each sample is a feed as `InferenceSession.run` takes it. The error is measured on them, and
    "static" calibrates on them too. `progress` is called with a stage's name and its steps done
    and in all; without it, they are shown on standard error if that is a terminal.
    """
    tell = progress or _show_progress
    feeds = [samples] if isinstance(samples, Mapping) else list(samples)
    graph = model if isinstance(model, Graph) else Graph.load(model)
    with graph._whole():
        quantizer = _native.quantizer_create(graph._handle, encode_text(method))
    _native.quantizer_set(quantizer, "block_size", str(block_size))
    _native.quantizer_set(quantizer, "accuracy_level", str(accuracy_level))
    original = InferenceSession(graph) if feeds else None
    for done, sample in enumerate(feeds if method == "static" else (), 1):
        assert original is not None
        original._engine.calibrate(quantizer, original._conform(sample))
        tell("calibrating", done, len(feeds))

    made = _native.quantizer_finish(quantizer, lambda done, total: tell("rounding", done, total))
    quantized = Graph._over(made)
    errors = _measure(original, InferenceSession(quantized), feeds, tell) if original else {}
    quantized.save(destination)
    sizes = (_native.graph_weight_bytes(each._handle) for each in (graph, quantized))
    return QuantizationReport(next(sizes), next(sizes), errors)


def _measure(
    original: InferenceSession, quantized: InferenceSession, feeds: list[Any], tell: _Progress
) -> dict[str, float]:
    """An output whose shape has changed is infinitely wrong."""
    sums: dict[str, Any] = {}
    for done, sample in enumerate(feeds, 1):
        runs = (session.run(None, sample) for session in (original, quantized))
        for port, before, after in zip(original.get_outputs(), *runs, strict=True):
            if isinstance(before, np.ndarray) and before.dtype.kind == "f":
                finite = np.isfinite(before)
                exact = before[finite].astype(np.float64)
                change = after[finite] - exact if after.shape == before.shape else np.inf
                squares = np.array([np.sum(np.square(change)), np.sum(np.square(exact))])
                sums[port.name] = sums.get(port.name, 0) + squares
        tell("comparing", done, len(feeds))
    return {name: float(np.sqrt(change / (whole or 1))) for name, (change, whole) in sums.items()}


def _show_progress(stage: str, done: int, total: int) -> None:
    is_news = done == 1 or 100 * done // total != 100 * (done - 1) // total
    if is_news and sys.stderr and sys.stderr.isatty():
        ending = "\n" if done == total else ""
        print(f"\r{stage} {100 * done // total}%", end=ending, file=sys.stderr, flush=True)
