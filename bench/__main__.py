"""The benchmark's command line: `python -m bench`, from the root of the repository."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from bench.arguments import count
from bench.engines import ENGINES
from bench.machine import cpu_name, widest_vectors
from bench.models import ensure_model
from bench.processes import BenchError, note
from bench.race import engine_version, race
from bench.report import Report, describe_row, to_chart, to_json, to_markdown
from bench.rows import CORE, ROWS, TABLES, select_rows


def _parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description="Race inference engines on real models, and check that their outputs agree.",
        epilog="Models are kept in $LANNER_MODELS (~/.cache/lanner/models). The exit status is 1 "
        "if an engine fails or disagrees on any row or a measure misses its floor, and 2 "
        "if the race cannot start.",
    )
    parser.add_argument(
        "--only",
        nargs="+",
        default=[],
        metavar="NAME",
        help="tables, rows, or models for all of their rows: "
        + ", ".join(each.name for each in (*TABLES, *ROWS)),
    )
    parser.add_argument(
        "--threads", nargs="+", type=count, default=[1, 2], metavar="N", help="default: 1 2"
    )
    parser.add_argument(
        "--rounds", type=count, metavar="N", help="default: as many as fit in a few seconds"
    )
    parser.add_argument(
        "--engines",
        nargs="+",
        choices=list(ENGINES),
        default=list(ENGINES),
        metavar="ENGINE",
        help=f"the contender, then its peers (default: {' '.join(ENGINES)}); "
        "name one engine twice to measure the method's noise",
    )
    parser.add_argument(
        "--json",
        nargs="?",
        const="-",
        metavar="FILE",
        help="write JSON to FILE beside the table, or with no FILE print it instead of the table",
    )
    parser.add_argument("--chart", metavar="FILE", help="draw the main table as SVG in FILE")
    parser.add_argument(
        "--avx2",
        action="store_true",
        help="hold Lanner and OpenVINO to AVX2, which ONNX Runtime cannot be held to",
    )
    arguments = parser.parse_args(words)
    if len(arguments.engines) < 2:
        parser.error("--engines takes a contender and at least one peer")
    for option, file in (("--json", arguments.json), ("--chart", arguments.chart)):
        if file and not Path(file).parent.is_dir():
            parser.error(f"{option}: there is no folder {Path(file).parent}")
    return arguments


def _run(arguments: argparse.Namespace) -> Report:
    rows = select_rows(arguments.only)
    if arguments.chart and not any(row.table is CORE for row in rows):
        raise BenchError("--chart draws the main table, but --only names none of its rows")
    if arguments.avx2:
        os.environ.update(LANNER_ISA="avx2", ONEDNN_MAX_CPU_ISA="AVX2")
    # Engines first: a missing one should not be found only after minutes of exporting.
    versions = {engine: engine_version(engine) for engine in dict.fromkeys(arguments.engines)}
    paths = {row.model: ensure_model(row.model) for row in rows}

    results = []
    for row in rows:
        for threads in arguments.threads:
            result = race(row, paths[row.model], arguments.engines, threads, arguments.rounds)
            note(f"{describe_row(result)}: {result.problem or f'{result.ratio:.2f}×'}")
            results.append(result)
    cpu = cpu_name() + ", held to AVX2" * arguments.avx2
    avx2 = arguments.avx2 or widest_vectors() == "AVX2"
    return Report(cpu, arguments.engines, versions, results, avx2)


def main(words: Sequence[str] | None = None) -> int:
    arguments = _parse(words)
    try:
        report = _run(arguments)
    except BenchError as error:
        note(f"bench: {error}")
        return 2
    except KeyboardInterrupt:
        return 130
    print(to_json(report) if arguments.json == "-" else to_markdown(report))
    if arguments.json not in (None, "-"):
        Path(arguments.json).write_text(to_json(report) + "\n")
    if arguments.chart:
        Path(arguments.chart).write_text(to_chart(report), encoding="utf-8")
    failed = any(result.failure for result in report.results)
    return 1 if failed or not all(measure.met for measure in report.measures()) else 0


if __name__ == "__main__":
    sys.exit(main())
