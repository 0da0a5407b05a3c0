"""Races the GPU kernels' matrix product against CLBlast's, in float32 on one OpenCL device.

`python -m bench.clblast [MODEL | SIZES]…` prints each product's GFLOP/s and ratio, and fails if any
ratio is below the floor or any result differs. All operands stay on the device, and each run is
waited for. The contestants take turns, and a ratio is the median of those within each round.
"""

import argparse
import contextlib
import statistics
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

import lanner
from bench import clblast_library
from bench.machine import cpu_name
from bench.processes import BenchError, note
from bench.products import PRODUCTS, Product, parse_products

FLOOR = 0.8
_TOLERANCE = 1e-4  # Of the largest result.
_TURN_SECONDS = 0.02
_PROVIDER = "OpenCLExecutionProvider"


class Contestant(Protocol):
    def run(self) -> None:
        """Computes the product, and waits for it."""

    def result(self) -> NDArray[Any]:
        """Copies the last product to the host."""


def _model(transposed: bool) -> bytes:
    node = helper.make_node("Gemm", ["a", "b"], ["y"], transB=int(transposed))
    a, b, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * 2) for name in "aby")
    model = helper.make_model(
        helper.make_graph([node], "product", [a, b], [y]),
        opset_imports=[helper.make_opsetid("", 21)],
    )
    return bytes(model.SerializeToString())


class Ours:
    """A session of one Gemm, under an algorithm or else the kernel's own choice."""

    def __init__(
        self, device: int, algorithm: str | None, product: Product, **operands: NDArray[Any]
    ) -> None:
        options = lanner.SessionOptions()
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        settings = {"device_id": str(device)} | ({"algorithm": algorithm} if algorithm else {})
        providers = [(_PROVIDER, settings)]
        self._session = lanner.InferenceSession(_model(product.transposed), options, providers)
        self._binding = self._session.io_binding()
        for name, array in operands.items():
            value = lanner.OrtValue.ortvalue_from_numpy(array, "opencl", device)
            self._binding.bind_ortvalue_input(name, value)
        self._y = lanner.OrtValue.ortvalue_from_shape_and_type(
            (product.rows, product.columns), np.float32, "opencl", device
        )
        self._binding.bind_ortvalue_output("y", self._y)

    def run(self) -> None:
        self._session.run_with_iobinding(self._binding)

    def result(self) -> NDArray[Any]:
        return self._y.numpy()


@dataclass(frozen=True)
class Speed:
    gigaflops: float
    ratio: float  # To CLBlast.


def _take_turn(contestant: Contestant) -> float:
    """Returns the seconds of one run."""
    start, runs = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < _TURN_SECONDS or runs == 0:
        contestant.run()
        runs += 1
    return elapsed / runs


def race(product: Product, contestants: Sequence[Contestant], rounds: int) -> list[Speed]:
    """The first contestant is the reference, for results and for ratios."""
    for contestant in contestants:
        contestant.run()  # This compiles its kernels.
    expected = contestants[0].result()
    for contestant in contestants[1:]:
        error = np.abs(contestant.result() - expected).max() / np.abs(expected).max()
        if not error <= _TOLERANCE:
            raise BenchError(f"{product} differs from CLBlast's by {error:.1e} of its largest")
    times = np.array([[_take_turn(each) for each in contestants] for _ in range(rounds)])
    return [
        Speed(product.flops / np.median(own) / 1e9, np.median(times[:, 0] / own)) for own in times.T
    ]


def _race_on_device(
    library: clblast_library.Library, product: Product, arguments: argparse.Namespace
) -> list[Speed]:
    generator = np.random.default_rng(0)
    b_shape = (product.depth, product.columns)[:: -1 if product.transposed else 1]
    a = generator.random((product.rows, product.depth), np.float32) - 0.5
    b = generator.random(b_shape, np.float32) - 0.5
    with contextlib.ExitStack() as stack:
        contestants: list[Contestant] = [clblast_library.Gemm(library, stack, product, a, b)]
        for algorithm in [None, *arguments.algorithm]:
            contestants.append(Ours(arguments.device, algorithm, product, a=a, b=b))
        return race(product, contestants, arguments.rounds)


def _print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def _run(products: Sequence[Product], arguments: argparse.Namespace) -> bool:
    device = lanner._native.device_find(f"opencl:{arguments.device}")
    description = str(lanner._native.device_property(device, "description"))
    library = clblast_library.Library(description)
    names = ["Lanner", *arguments.algorithm]
    print(f"GFLOP/s on {description}, in a machine with an {cpu_name()}\n")
    _print_row("Model", "Rows × depth × columns", "CLBlast", *(f"{n} | Ratio" for n in names))
    _print_row("---", "---", *["---:"] * (1 + 2 * len(names)))

    ratios = []
    for product in products:
        theirs, *ours = _race_on_device(library, product, arguments)
        ratios.append([speed.ratio for speed in ours])
        sizes = f"{product.rows} × {product.depth} × {product.columns}"
        speeds = (f"{speed.gigaflops:.1f} | {speed.ratio:.2f}" for speed in ours)
        _print_row(product.model, sizes, f"{theirs.gigaflops:.1f}", *speeds)

    print()
    for name, own in zip(names, zip(*ratios, strict=True), strict=True):
        mean = statistics.geometric_mean(own)
        print(f"{name}: the lowest ratio is {min(own):.2f}, and the geometric mean {mean:.2f}")
    return all(row[0] >= FLOOR for row in ratios)


def _select(word: str) -> list[Product]:
    return PRODUCTS.get(word) or parse_products("", word)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m bench.clblast",
        description=f"Race matrix products against CLBlast, and fail below {FLOOR} of its speed.",
    )
    parser.add_argument(
        "products",
        nargs="*",
        type=_select,
        metavar="MODEL|SIZES",
        help=f"from {', '.join(PRODUCTS)}; or rows, depth and columns, as in 128x384x1536",
    )
    parser.add_argument("--device", type=int, default=0, help="its number in `lanner devices`")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--algorithm", action="append", default=[], help="race this one too, such as tile128x128"
    )
    arguments = parser.parse_args()
    products = [each for some in arguments.products or PRODUCTS.values() for each in some]
    try:
        return 0 if _run(products, arguments) else 1
    except (BenchError, lanner.Fail) as error:
        note(f"bench: {error}")
        return 2


if __name__ == "__main__":
    sys.exit(main())
