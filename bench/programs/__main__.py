"""Times each program from its input to its answer, on both engines in turn."""

import argparse
import statistics

from bench.programs import PROGRAMS, error_between, run_program
from bench.report import markdown_table, milliseconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.programs", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"from {', '.join(PROGRAMS)}")
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    rows = []
    for name in arguments.names or PROGRAMS:
        rounds = [
            [run_program(name, engine, seconds=1) for engine in ("lanner", "onnxruntime")]
            for _ in range(arguments.rounds)
        ]
        ours, theirs = (
            statistics.median(each["seconds"] for each in side)
            for side in zip(*rounds, strict=True)
        )
        error = f"{error_between(*rounds[0]):.0e}"
        rows.append(
            [name, milliseconds(ours), milliseconds(theirs), f"{theirs / ours:.2f}×", error]
        )
    print(markdown_table(["Program", "Lanner, ms", "ONNX Runtime, ms", "Ratio", "Error"], rows))


if __name__ == "__main__":
    main()
