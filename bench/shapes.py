"""Checks on whole models that every shape is inferred, and that no shape arithmetic runs.

`python -m bench.shapes [MODEL…]` takes the benchmark's names or paths, and prints a row for each.
"""

import argparse
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

import lanner
from bench.models import MODELS, ensure_model
from bench.processes import BenchError, note

Sizes = Mapping[str, int]

# The image and language models whose free sizes all have values below.
_CHECKED_MODELS = ("resnet18", "resnet50", "mobilenetv2", "minilm", "distilgpt2", "smollm2")

# The names are those that the benchmark's models give their inputs' sizes.
_POINTS = [
    {
        "batch": batch,
        "batch_size": batch,
        "height": height,
        "width": width,
        "sequence_length": new,
        "past_sequence_length": past,
        "total_sequence_length": past + new,
    }
    for batch, height, width, new, past in [(1, 64, 45, 7, 0), (2, 33, 70, 1, 5), (3, 50, 50, 4, 2)]
]


def evaluate(size: object, sizes: Sizes) -> int:
    """The value of an integer or a `lanner.Dim`, whose text is a Python expression."""
    functions = {"min": min, "max": max, "broadcast": _broadcast}
    return int(eval(str(size), {"__builtins__": functions}, dict(sizes)))


def _broadcast(*sizes: int) -> int:
    return next((size for size in sizes if size != 1), 1)


def agrees(value: lanner.Value, array: NDArray[Any], sizes: Sizes) -> bool:
    """Whether all that is known of a value holds for the array that a run gave it."""
    if value.dtype is not None and value.dtype != array.dtype:
        return False
    return value.shape is None or (
        len(value.shape) == array.ndim
        and all(
            size is None or evaluate(size, sizes) == actual
            for size, actual in zip(value.shape, array.shape, strict=True)
        )
    )


def computed_values(graph: lanner.Graph) -> list[lanner.Value]:
    return [value for node in graph.nodes for value in node.outputs if value]


def _is_known(value: lanner.Value) -> bool:
    return value.shape is not None and None not in value.shape


def _has_fixed_shape(value: lanner.Value | None) -> bool:
    shape = value.shape if value else ()
    return shape is not None and all(isinstance(size, int) for size in shape)


def shape_arithmetic(graph: lanner.Graph) -> set[str]:
    """Names the nodes that read a shape, or work only on a fixed count of numbers from shapes."""
    constants: set[lanner.Value] = set()
    numbers: set[lanner.Value] = set()
    names = set()
    for node in graph.nodes:
        operands = [
            value
            for value in node.inputs
            if value and value not in constants and (value.producer or value in graph.inputs)
        ]
        results = [value for value in node.outputs if value]
        if not operands:
            constants.update(results)
        elif node.op_type in ("Shape", "Size") or (
            numbers.issuperset(operands) and all(map(_has_fixed_shape, results))
        ):
            numbers.update(results)
            names.add(node.name)
    return names


@dataclass(frozen=True)
class Findings:
    values: int
    symbolic: int  # Values whose shapes depend on the inputs' sizes.
    arithmetic: int  # Nodes of shape arithmetic in the file.
    kernels: int
    unknown: list[str]
    wrong: list[str]
    running: list[str]  # Shape arithmetic among the kernels.


def _feeds(graph: lanner.Graph, sizes: Sizes) -> dict[str, NDArray[Any]]:
    return {
        value.name: np.ones([evaluate(size, sizes) for size in value.shape or ()], value.dtype)
        for value in graph.inputs
    }


def examine(model: Path | bytes, points: Iterable[Sizes] = _POINTS) -> Findings:
    """Compares what is inferred with runs at each set of sizes."""
    graph = lanner.Graph.load(model)
    values, arithmetic = computed_values(graph), shape_arithmetic(graph)
    runs = [(sizes, _feeds(graph, sizes)) for sizes in points]
    steps = lanner.InferenceSession(graph)._profile(runs[0][1])

    exposed = lanner.InferenceSession(graph.extract(graph.inputs, values))
    wrong = {
        value.name
        for sizes, feeds in runs
        for value, array in zip(values, exposed.run(None, feeds), strict=True)
        if not agrees(value, array, sizes)
    }
    return Findings(
        values=len(values),
        symbolic=sum(not _has_fixed_shape(value) for value in values),
        arithmetic=len(arithmetic),
        kernels=len(steps),
        unknown=[value.name for value in values if not _is_known(value)],
        wrong=sorted(wrong),
        running=[step["node"] for step in steps if step["node"] in arithmetic],
    )


def _with_free_image_size(path: Path) -> bytes:
    model = onnx.load(path)
    batch, _, height, width = model.graph.input[0].type.tensor_type.shape.dim
    batch.dim_param, height.dim_param, width.dim_param = "batch", "height", "width"
    return bytes(model.SerializeToString())


def _source(name: str) -> Path | bytes:
    if name not in MODELS:
        return Path(name)
    path = ensure_model(name)
    return _with_free_image_size(path) if name.startswith(("resnet", "mobilenet")) else path


def _print_row(name: str, *cells: object) -> None:
    print(f"{name:<20}" + "".join(f"{cell:>12}" for cell in cells), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m bench.shapes",
        description="Compare inferred shapes with runs. Image models get a free height and width.",
    )
    parser.add_argument(
        "models", nargs="*", metavar="MODEL", help=f"a path, or {', '.join(_CHECKED_MODELS)}"
    )
    names = parser.parse_args().models or _CHECKED_MODELS
    _print_row(
        "model", "values", "symbolic", "unknown", "wrong", "arithmetic", "kernels", "running"
    )
    faults = []
    try:
        for name in names:
            found = examine(_source(name))
            counts = found.values, found.symbolic, len(found.unknown), len(found.wrong)
            _print_row(
                Path(name).stem, *counts, found.arithmetic, found.kernels, len(found.running)
            )
            faults += [f"{name}: {fault}" for fault in found.unknown + found.wrong + found.running]
    except BenchError as error:
        note(f"bench: {error}")
        return 2
    for fault in faults:
        note(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
