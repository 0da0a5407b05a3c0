"""Writes the results of a race as Markdown tables, as a chart or as JSON."""

import dataclasses
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from bench import chart, floors
from bench.engines import ENGINES
from bench.results import Measurement, Result, geometric_mean
from bench.rows import CORE, Table


@dataclass(frozen=True)
class Report:
    cpu: str
    engines: Sequence[str]
    versions: Mapping[str, str]
    results: Sequence[Result]
    avx2: bool = False  # Whether Lanner and OpenVINO had AVX2 and nothing wider.

    def measures(self) -> list[floors.Measure]:
        return floors.measures(self.results, self.avx2)

    def tables(self) -> dict[Table, list[Result]]:
        tables: dict[Table, list[Result]] = {}
        for result in self.results:
            tables.setdefault(result.table, []).append(result)
        return tables


def to_json(report: Report) -> str:
    document = dataclasses.asdict(report)
    for result, entry in zip(report.results, document["results"], strict=True):
        entry["ratio"] = result.ratio
        entry["failure"] = result.failure
        entry["table"] = result.table.name
        for measurement, fields in zip(result.measurements, entry["measurements"], strict=True):
            fields["seconds"] = measurement.seconds
    document["geometric_means"] = {
        table.name: geometric_mean(results) for table, results in report.tables().items()
    }
    document["measures"] = [
        dataclasses.asdict(measure) | {"met": measure.met} for measure in report.measures()
    ]
    return json.dumps(document, indent=2)


def to_chart(report: Report) -> str:
    peers = [ENGINES[engine].title for engine in report.engines[1:]]
    return chart.to_svg(report.tables()[CORE], peers, _setting(report))


def to_markdown(report: Report) -> str:
    titles = [ENGINES[engine].title for engine in report.engines]
    header = ["Model", "Threads", *(f"{title}, ms" for title in titles)]
    header += ["Ratio", "Load, ms", "Memory, MiB", "Error"]
    parts = []
    for table, results in report.tables().items():
        rows = [_cells(result, report.engines) for result in results]
        parts += [f"## {table.title}", markdown_table(header, rows), _summary(results)]
        parts.append(_withdrawals(results))
    if measures := report.measures():
        rows = [_measure_cells(measure) for measure in measures]
        parts += ["## Floors", markdown_table(["Measure", "Found", "Floor", "Met"], rows)]

    peer = titles[1] if len(titles) == 2 else "the fastest peer"
    legend = (
        f"Ratio is the time of {peer} over that of {titles[0]}, as the median over the rounds. "
        f"Load (to the first result) and peak memory added are {' / '.join(titles)}. "
        "Error is relative to the largest output."
    )
    problems = "\n".join(
        f"- FAILED {describe_row(result)}: {result.failure}"
        for result in report.results
        if result.failure
    )
    parts += [_setting(report), legend, problems]
    return "\n\n".join(part for part in parts if part)


def describe_row(result: Result) -> str:
    return f"{result.row} at {result.threads} thread{'' if result.threads == 1 else 's'}"


def _summary(results: Sequence[Result]) -> str:
    mean = geometric_mean(results)
    if mean is None:
        return ""
    passed = [result for result in results if not result.problem]
    worst = min(passed, key=lambda result: result.ratio or 0.0)
    scope = "" if len(passed) == len(results) else f" of the {len(passed)} rows that passed"
    return (
        f"Geometric mean{scope}: **{mean:.2f}×**. "
        f"Worst row: {worst.ratio:.2f}× ({describe_row(worst)})."
    )


def _setting(report: Report) -> str:
    versions = ", ".join(
        # OpenVINO's version goes on to name its build and its branch.
        f"{ENGINES[engine].title} {version.partition('-')[0]}"
        for engine, version in report.versions.items()
    )
    return f"{report.cpu}; {versions}."


def _withdrawals(results: Sequence[Result]) -> str:
    lines = {}
    for result in results:
        for engine, reason in result.withdrawn.items():
            brief = reason.strip().splitlines()[-1]  # OpenVINO opens with a trace of its source.
            lines[result.row, engine] = (
                f"- {result.title} raced without {ENGINES[engine].title}: {brief}"
            )
    return "\n".join(lines.values())


def _measure_cells(measure: floors.Measure) -> list[str]:
    floor = f"{'≤' if measure.less_is_better else '≥'} {measure.floor:.2f}×"
    return [measure.title, f"{measure.value:.2f}×", floor, "yes" if measure.met else "NO"]


def _cells(result: Result, engines: Sequence[str]) -> list[str]:
    cells = [result.title + (" (seeded)" if result.seeded else ""), str(result.threads)]
    if not result.measurements:
        return [*cells, *["-"] * (len(engines) + 3), "FAILED"]

    def figures(describe: Callable[[Measurement], str]) -> list[str]:
        raced = iter(result.measurements)
        return [
            "-" if place >= 2 and engine in result.withdrawn else describe(next(raced))
            for place, engine in enumerate(engines)
        ]

    return [
        *cells,
        *figures(lambda each: milliseconds(each.seconds)),
        f"{result.ratio:.2f}×",
        " / ".join(figures(lambda each: f"{each.load_seconds * 1e3:.0f}")),
        " / ".join(figures(lambda each: f"{each.added_bytes / 2**20:.0f}")),
        "FAILED" if result.problem else f"{result.error:.0e}" if result.error else "0",
    ]


def milliseconds(seconds: float) -> str:
    """Three figures, which is already more than a shared machine repeats."""
    value = seconds * 1e3
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2 if value >= 1 else 3}f}"


def markdown_table(header: list[str], rows: list[list[str]]) -> str:
    """Pads the cells, so that the table reads as well in a terminal as on a page."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = []
    for name, *figures in (header, rule, *rows):
        padded = [name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]
        lines.append(f"| {' | '.join(padded)} |")
    return "\n".join(lines)
