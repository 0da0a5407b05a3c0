"""Writes the results of a race as Markdown tables or as JSON."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bench.engines import ENGINES
from bench.results import Result, geometric_mean
from bench.rows import Table


@dataclass(frozen=True)
class Report:
    cpu: str
    engines: Sequence[str]
    versions: Mapping[str, str]
    results: Sequence[Result]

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
    return json.dumps(document, indent=2)


def to_markdown(report: Report) -> str:
    titles = [ENGINES[engine].title for engine in report.engines]
    header = ["Model", "Threads", *(f"{title}, ms" for title in titles)]
    header += ["Ratio", "Load, ms", "Peak, MiB", "Error"]
    parts = []
    for table, results in report.tables().items():
        rows = [_cells(result, len(titles)) for result in results]
        parts += [f"## {table.title}", markdown_table(header, rows), _summary(results)]

    peer = titles[1] if len(titles) == 2 else "the fastest peer"
    versions = ", ".join(
        f"{ENGINES[engine].title} {version}" for engine, version in report.versions.items()
    )
    legend = (
        f"Ratio is the time of {peer} over that of {titles[0]}, as the median over the rounds. "
        f"Load (to the first result) and peak resident memory are {' / '.join(titles)}. "
        "Error is relative to the largest output."
    )
    problems = "\n".join(
        f"- FAILED {describe_row(result)}: {result.failure}"
        for result in report.results
        if result.failure
    )
    parts += [f"{report.cpu}; {versions}.", legend, problems]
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


def _cells(result: Result, engine_count: int) -> list[str]:
    cells = [result.title + (" (seeded)" if result.seeded else ""), str(result.threads)]
    measurements = result.measurements
    if not measurements:
        return [*cells, *["-"] * (engine_count + 3), "FAILED"]
    return [
        *cells,
        *(milliseconds(each.seconds) for each in measurements),
        f"{result.ratio:.2f}×",
        " / ".join(f"{each.load_seconds * 1e3:.0f}" for each in measurements),
        " / ".join(f"{each.peak_bytes / 2**20:.0f}" for each in measurements),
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
