"""Measures what ten times the nodes, the weights or the batch cost: `python -m bench.scale`."""

import argparse
import math
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

import lanner
from bench.arguments import count
from bench.machine import cpu_name, peak_resident_bytes

_MOST_TIME, _MOST_MEMORY = 15, 12
_MOST_FOR_DENORMALS = 2
_HEAD = '<ir_version: 10, opset_import: ["": 21]> scale'
_WIDTH = 3162  # A square matrix of 40 MB.


def _small_weights() -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    shapes = {"w": (8, 8), "b": (8,), "k": (8, 8, 3, 3), "m": (256, 256), "c": (32, 32, 3, 3)}
    return {key: (rng.standard_normal(shape) / 20).astype("f") for key, shape in shapes.items()}


def _save(path: Path, shape: str, lines: list[str], last: str) -> None:
    body = "\n".join(lines)
    model = onnx.parser.parse_model(f"{_HEAD} (float[{shape}] v0) => ({last}) {{ {body} }}")
    for name, array in _small_weights().items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.save(model, path)


def _repeat(block: str, shape: str) -> Callable[[Path, int], None]:
    """`block` leads from A to Y in nodes between semicolons, with names that start with T."""

    def write(path: Path, nodes: int) -> None:
        blocks = nodes // (block.count(";") + 1)
        form = block.replace(";", "").replace("A)", "v{0})").replace("A,", "v{0},")
        form = form.replace("Y =", "v{1} =").replace("T_", "t{0}_")
        _save(path, shape, [form.format(i, i + 1) for i in range(blocks)], f"v{blocks}")

    return write


def _write_fan(path: Path, nodes: int) -> None:
    """Every value lives until the last node."""
    lines = [f"v{i + 1} = Sin(v{i})" for i in range(nodes - 1)]
    lines.append(f"y = Concat<axis = 0>({', '.join(f'v{i}' for i in range(nodes))})")
    _save(path, "n,8", lines, "y")


def _write_weights(path: Path, megabytes: int) -> None:
    layers = megabytes // 40
    body = " ".join(f"t{i} = MatMul(v{i}, w{i}) v{i + 1} = Tanh(t{i})" for i in range(layers))
    model = onnx.parser.parse_model(f"{_HEAD} (float[n,{_WIDTH}] v0) => (v{layers}) {{ {body} }}")
    matrix = np.random.default_rng(0).standard_normal((_WIDTH, _WIDTH), np.float32) / 50
    with path.with_suffix(".data").open("wb") as data:
        for i in range(layers):
            tensor = model.graph.initializer.add(name=f"w{i}", dims=matrix.shape, data_type=1)
            tensor.data_location = onnx.TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value=path.with_suffix(".data").name)
            tensor.external_data.add(key="offset", value=str(data.tell()))
            matrix[0, 0] = i  # Equal weights would be merged.
            matrix.tofile(data)
    path.write_bytes(model.SerializeToString())


def _write_network(path: Path, _: int) -> None:
    lines = [
        "a = Conv<pads = [1, 1, 1, 1]>(v0, c) r = Relu(a) d = Conv<pads = [1, 1, 1, 1]>(r, c)",
        "e = Add(d, v0) q = MatMul(e, m) u = Transpose<perm = [0, 1, 3, 2]>(q)",
        "s = MatMul(q, u) p = Softmax(s) y = MatMul(p, e)",
    ]
    _save(path, "n,32,32,256", lines, "y")


@dataclass(frozen=True)
class Case:
    title: str
    size: int  # The smaller of the two.
    write: Callable[[Path, int], None]
    sizes_batch: bool = False


CASES = {
    "elementwise": Case(
        "Element-wise nodes", 10_000, _repeat("T_0 = Mul(A, b); Y = Sin(T_0)", "n,8")
    ),
    "layers": Case(
        "Nodes of dense layers",
        10_000,
        _repeat("T_0 = MatMul(A, w); T_1 = Add(T_0, b); T_2 = Relu(T_1); Y = Add(T_2, A)", "n,8"),
    ),
    "convolutions": Case(
        "Nodes of convolutions",
        10_000,
        _repeat("T_0 = Conv<pads = [1, 1, 1, 1]>(A, k); Y = Tanh(T_0)", "n,8,4,4"),
    ),
    "moves": Case(
        "Nodes that move and measure",
        10_000,
        _repeat("T_0 = Shape(A); T_1 = Transpose(A); T_2 = Sin(T_1); Y = Reshape(T_2, T_0)", "n,8"),
    ),
    "fan": Case("Nodes that all feed the last", 10_000, _write_fan),
    "weights": Case("Megabytes of weights", 400, _write_weights),
    "batch": Case("Batch", 16, _write_network, sizes_batch=True),
}


def _touch(size: int) -> None:
    """A virtual machine gives its free memory back, and fetching that can outlast a load."""
    if child := os.fork():  # A child, so that it does not count toward the peak.
        os.waitpid(child, 0)
        return
    try:
        np.ones(size, np.uint8)
    finally:
        os._exit(0)


def _measure(path: Path, batch: int, element: float, last_memory: int) -> tuple[float, int]:
    """Returns the seconds and the added peak memory of a load and a run, in a fresh process."""
    _touch(last_memory * 5 // 4)
    options = lanner.SessionOptions()
    options.intra_op_num_threads = 1
    before, start = peak_resident_bytes(), time.perf_counter()
    session = lanner.InferenceSession(path, options)
    shape = [size if isinstance(size, int) else batch for size in session.get_inputs()[0].shape]
    session.run(None, {"v0": np.full(shape, element, np.float32)})
    return time.perf_counter() - start, peak_resident_bytes() - before


def _best(runs: int, *jobs: tuple[Path, int, float]) -> list[tuple[float, int]]:
    """The jobs take turns, so that a busy spell of the machine falls on all of them."""
    best = [(math.inf, 0)] * len(jobs)
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for index, job in runs * list(enumerate(jobs)):
            seconds, memory = pool.apply(_measure, (*job, best[index][1]))
            best[index] = min(seconds, best[index][0]), min(memory, best[index][1] or memory)
    return best


def _rows(names: Sequence[str], runs: int, folder: Path) -> Iterator[tuple[str, bool]]:
    small, large = folder / "small.onnx", folder / "large.onnx"
    for case in (CASES[name] for name in names):
        jobs = []
        for path, size in ((small, case.size), (large, 10 * case.size)):
            case.write(path, size)
            jobs.append((path, size if case.sizes_batch else 2, 0.5))
        (time_1, memory_1), (time_10, memory_10) = _best(runs, *jobs)
        yield (
            f"| {case.title} | {case.size:,} | {time_1:.3f} | {time_10 / time_1:.1f}× "
            f"| {memory_1 / 2**20:.0f} | {memory_10 / memory_1:.1f}× |",
            time_10 <= _MOST_TIME * time_1 and memory_10 <= _MOST_MEMORY * memory_1,
        )
    if "batch" in names:
        _write_network(small, 0)
        (denormal, _), (normal, _) = _best(runs, (small, 16, 1e-40), (small, 16, 0.5))
        ratio = denormal / normal
        yield f"\nDenormal inputs take {ratio:.2f}× the time.", ratio <= _MOST_FOR_DENORMALS


def main(words: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m bench.scale",
        description="Load and run models at two sizes, ten times apart. The weights need 5 GB of "
        f"disk and 10 GB of memory. It fails past {_MOST_TIME}× the time or {_MOST_MEMORY}× the "
        "memory.",
    )
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--runs", type=count, default=9, metavar="N", help="the best counts")
    arguments = parser.parse_args(words)
    print(f"{cpu_name()}, one thread\n")
    print("| Size | From | Seconds | At ten times | MiB | At ten times |\n|---|" + "--:|" * 5)
    is_met = True
    with tempfile.TemporaryDirectory() as folder:
        for row, is_row_met in _rows(arguments.only, arguments.runs, Path(folder)):
            print(row, flush=True)
            is_met &= is_row_met
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
