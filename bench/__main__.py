"""The benchmark's command line: `python -m bench`, from the root of the repository."""

import argparse
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bench.arguments import count
from bench.engines import GENERAL_ENGINES
from bench.limits import Limits, measure_limits
from bench.llama import llama_version, race_llama
from bench.machine import cpu_name, widest_vectors
from bench.models import ensure_model, seeded_marker
from bench.processes import BenchError, note
from bench.race import engine_version, race
from bench.report import Report, describe_row, to_chart, to_json, to_markdown
from bench.results import Accuracy, Result
from bench.rows import CORE, LLAMA, NAMES, Row, select_rows
from bench.size import library_bytes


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
        help=f"tables, rows, or models for all of their rows: {', '.join(NAMES)}",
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
        choices=GENERAL_ENGINES,
        default=list(GENERAL_ENGINES),
        metavar="ENGINE",
        help=f"the contender, then its peers (default: {' '.join(GENERAL_ENGINES)}); "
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
    parser.add_argument(
        "--size",
        action="store_true",
        help="build the CPU-only library and measure it, as a race without --only does",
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
    engines = [*arguments.engines, *(guest for row in rows for guest in row.table.guests)]
    if arguments.engines[0] != "lanner":
        rows = [row for row in rows if not row.table.rival]
    versions = {engine: engine_version(engine) for engine in dict.fromkeys(engines)}
    paths = {row.model: ensure_model(row.model) for row in rows}
    if any(row.table.rival for row in rows):
        versions[LLAMA] = llama_version()
    size = library_bytes() if arguments.size or not arguments.only else None
    avx2 = arguments.avx2 or widest_vectors() == "AVX2"

    results = []
    limits: dict[int, Limits] = {}
    for row in rows:
        path, engines = paths[row.model], [*arguments.engines, *row.table.guests]
        for threads in arguments.threads:
            if row.table.rival:
                result = race_llama(row, path, threads, arguments.rounds)
            else:
                result = race(row, path, engines, threads, arguments.rounds)
            note(f"{describe_row(result)}: {result.problem or f'{result.ratio:.2f}×'}")
            results.append(result)
            # A shared machine's limits drift, so they are the best seen beside any of the rows.
            if row.table is CORE and arguments.engines[0] == "lanner":
                limits[threads] = measure_limits(threads, avx2).or_better(limits.get(threads))
    if limits:
        _add_least_times(results, paths, limits)
    cpu = cpu_name() + ", held to AVX2" * arguments.avx2
    report = Report(cpu, arguments.engines, versions, results, avx2, limits, size, arguments.avx2)
    if arguments.engines[0] == "lanner":
        report = replace(report, accuracies=_measure_accuracies(rows, paths, results))
    return report


def _measure_accuracies(
    rows: list[Row], paths: dict[str, Path], results: list[Result]
) -> list[Accuracy]:
    """Like `_add_least_times`, for each narrowed model whose weights were trained."""
    from bench.accuracy import measure_accuracy

    ran = {result.row for result in results if result.measurements}
    narrowed = {row.model: row for row in rows if row.original and row.name in ran}
    trained = [row for model, row in narrowed.items() if not seeded_marker(paths[model]).exists()]
    return [measure_accuracy(row) for row in trained]


def _add_least_times(
    results: list[Result], paths: dict[str, Path], limits: dict[int, Limits]
) -> None:
    """Comes last, since it runs Lanner in this process, and only on rows where Lanner was right."""
    from bench.work import count_work

    for row in select_rows([CORE.name]):
        if passed := [each for each in results if each.row == row.name and not each.problem]:
            work = count_work(paths[row.model], row.workload)
            for result in passed:
                result.least_seconds = limits[result.threads].least_seconds(work)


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
    return 1 if report.failures() or not all(measure.met for measure in report.measures()) else 0


if __name__ == "__main__":
    sys.exit(main())
