"""Races on one network: compares every engine's outputs, and then times the engines in turns."""

import copy
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

import lanner
from bench.agreement import SEEDED_TOLERANCE, MismatchError, relative_error
from bench.engines import Tensors
from bench.gpu import contenders
from bench.gpu.contenders import Bound, Contender, Eager, Graphed
from bench.gpu.networks import Network, export
from bench.gpu.report import EAGER, GRAPHS, LANNER, ONNXRUNTIME, Row
from bench.race import Schedule, time_rounds
from bench.results import Measurement

# Short, since a GPU's clock follows its load and its heat.
_TURN_SECONDS = 0.04

# The first runs tune, and record what later ones replay.
_WARMING_RUNS = 4


@dataclass(frozen=True)
class Precision:
    dtype: str
    tf32: bool
    tolerance: float


PRECISIONS = {
    "float32": Precision("float32", tf32=False, tolerance=SEEDED_TOLERANCE),
    "tf32": Precision("float32", tf32=True, tolerance=1e-2),  # It has float16's ten bits.
    "float16": Precision("float16", tf32=False, tolerance=1e-2),
}


@dataclass(frozen=True)
class Settings:
    device: str  # Lanner's. PyTorch has the CPU unless it is "cuda".
    precisions: Sequence[str]
    batches: Sequence[int]
    rounds: int
    tune: bool
    models: Path  # A folder for the exported files.


def race(name: str, network: Network, settings: Settings) -> Iterator[Row]:
    torch.backends.cudnn.benchmark = True
    feeds = {batch: network.make_inputs(batch) for batch in settings.batches}
    expected = {batch: _reference(network, feeds[batch], settings.device) for batch in feeds}
    paths = {}
    for title in settings.precisions:
        precision = PRECISIONS[title]
        dtype = getattr(torch, precision.dtype)
        module = copy.deepcopy(network.module).to(dtype)
        if dtype not in paths:
            paths[dtype] = settings.models / f"{name}-{precision.dtype}.onnx"
            export(module, _convert(network.make_inputs(1), dtype), network.outputs, paths[dtype])
        module = _place(module, settings.device)
        _allow_tf32(precision.tf32)
        for batch in settings.batches:
            inputs = _convert(feeds[batch], dtype)
            makers = _makers(module, paths[dtype], inputs, expected[batch], precision, settings)
            row = Row(name, title, batch)
            _time(row, _qualify(row, makers, expected[batch], precision), settings.rounds)
            yield row


def _allow_tf32(allowed: bool) -> None:
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = allowed


def _convert(inputs: dict[str, Tensor], dtype: torch.dtype) -> dict[str, Tensor]:
    return {name: x.to(dtype) if x.is_floating_point() else x for name, x in inputs.items()}


def _place(item: Tensor | torch.nn.Module, device: str) -> Tensor | torch.nn.Module:
    """Moves a module or an input to PyTorch's device, with the channels of images last."""
    item = item.to("cuda" if device == "cuda" else "cpu")
    is_plain = isinstance(item, Tensor) and item.dim() != 4
    return item if is_plain else item.to(memory_format=torch.channels_last)


def _reference(network: Network, inputs: dict[str, Tensor], device: str) -> Tensors:
    _allow_tf32(False)
    module = _place(copy.deepcopy(network.module), device)
    eager = Eager(module, [_place(x, device) for x in inputs.values()], network.outputs)
    eager.run()
    return eager.outputs()


def _makers(
    module: torch.nn.Module,
    path: Path,
    inputs: dict[str, Tensor],
    expected: Tensors,
    precision: Precision,
    settings: Settings,
) -> dict[str, Callable[[], Contender]]:
    device, tf32 = settings.device, precision.tf32
    placed = [_place(x, device) for x in inputs.values()]
    bind = functools.partial(
        Bound,
        device=device,
        inputs={name: x.numpy() for name, x in inputs.items()},
        like={name: y.astype(precision.dtype) for name, y in expected.items()},
    )
    makers: dict[str, Callable[[], Contender]] = {
        LANNER: lambda: bind(lanner, contenders.lanner_session(path, device, tf32, settings.tune)),
        EAGER: lambda: Eager(module, placed, list(expected)),
    }
    if device == "cuda":
        makers[GRAPHS] = lambda: Graphed(module, placed, list(expected))
        if peer := contenders.onnxruntime_with_cuda():
            makers[ONNXRUNTIME] = lambda: bind(
                peer, contenders.onnxruntime_session(peer, path, tf32)
            )
    return makers


def _qualify(
    row: Row, makers: dict[str, Callable[[], Contender]], expected: Tensors, precision: Precision
) -> dict[str, Contender]:
    """Gives the engines that start and have the right outputs: a wrong answer has no speed."""
    qualified = {}
    for engine, make in makers.items():
        try:
            contender = make()
            for _ in range(_WARMING_RUNS):
                contender.run()
                error = relative_error(contender.outputs(), expected)
                row.errors[engine] = max(error, row.errors.get(engine, 0))
                if error > precision.tolerance:
                    bound = f"over {precision.tolerance:.0e}"
                    raise MismatchError(f"off by {error:.1e} of the largest output, {bound}")
            qualified[engine] = contender
        except Exception as failure:  # The engines share no narrower class.
            row.problems[engine] = str(failure)
    return qualified


def _time(row: Row, qualified: dict[str, Contender], rounds: int) -> None:
    if not qualified:
        return
    slowest = max(contender.time_steps(1) for contender in qualified.values())
    runs = max(1, round(_TURN_SECONDS / slowest))
    timings = time_rounds(list(qualified.values()), Schedule((runs,), runs, rounds))
    for engine, seconds in zip(qualified, timings, strict=True):
        row.measurements[engine] = Measurement(engine, seconds)
