"""Writes the results of a race as Markdown tables, as a chart or as JSON."""

import dataclasses
import functools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from bench import chart, floors
from bench.engines import title_of
from bench.limits import Limits
from bench.results import Accuracy, Measurement, Result, geometric_mean
from bench.rows import CORE, LOADING_ROWS, Table

_Cell = Callable[[Sequence[Result]], str]  # Describes one row's results at all thread counts.
_Column = tuple[str, _Cell]


@dataclass(frozen=True)
class Report:
    cpu: str
    engines: Sequence[str]
    versions: Mapping[str, str]
    results: Sequence[Result]
    avx2: bool = False  # Whether Lanner and OpenVINO had AVX2 and nothing wider.
    limits: Mapping[int, Limits] = field(default_factory=dict)  # By the number of threads.
    library_bytes: int | None = None
    held: bool = False  # Whether they were held to it, in which case only its own floor applies.
    accuracies: Sequence[Accuracy] = ()

    def measures(self) -> list[floors.Measure]:
        if self.held:
            return floors.on_avx2(self.results)
        of_speed = floors.measures(self.results, self.avx2, self.library_bytes)
        return of_speed + floors.of_accuracy(self.accuracies)

    def failures(self) -> list[str]:
        return [
            f"{describe_row(result)}: {failure}"
            for result in self.results
            if (failure := result.problem if self.held else result.failure)
        ]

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
        entry["share_of_limit"] = result.share_of_limit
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
    peers = [title_of(engine) for engine in report.engines[1:]]
    return chart.to_svg(report.tables()[CORE], peers, _setting(report))


def to_markdown(report: Report) -> str:
    parts = []
    for table, results in report.tables().items():
        engines = ["lanner", table.rival] if table.rival else [*report.engines, *table.guests]
        speeds = _speed_table(results, engines)
        parts += [f"## {table.title}", speeds, _summary(results), _withdrawals(results)]
    if loading := [result for result in report.results if result.row in LOADING_ROWS]:
        parts += ["## Loading", _loading_table(loading, report.engines)]
    if report.accuracies:
        parts += ["## Error against float32", _accuracy_table(report.accuracies)]
    if measures := report.measures():
        rows = [_measure_cells(measure) for measure in measures]
        parts += ["## Floors", markdown_table(["Measure", "Found", "Floor", "Met"], rows)]

    problems = "\n".join(f"- FAILED {failure}" for failure in report.failures())
    parts += [_setting(report), _legend(report), problems]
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
        f"{title_of(engine)} {version.partition('-')[0]}"
        for engine, version in report.versions.items()
    )
    return f"{report.cpu}; {versions}."


def _legend(report: Report) -> str:
    counts = list(dict.fromkeys(result.threads for result in report.results))
    legend = (
        f"Figures are at {' / '.join(map(str, counts))} thread{'' if counts == [1] else 's'}. "
        f"Ratio is the time of the fastest other engine over {title_of(report.engines[0])}'s, "
        "as the median over the rounds. Error is the worst, relative to the largest output."
    )
    if limits := report.limits.values():
        peak = " / ".join(f"{each.flops_per_second / 1e9:.0f}" for each in limits)
        bandwidth = " / ".join(f"{each.bytes_per_second / 1e9:.0f}" for each in limits)
        legend += (
            f" The limit is the longer of a model's arithmetic at {peak} GFLOP/s and one read of "
            f"its weights at {bandwidth} GB/s, both as measured. Winograd does less arithmetic "
            "than is counted, and small weights stay in cache, so a share can pass 100%."
        )
    return legend


def _withdrawals(results: Sequence[Result]) -> str:
    lines = {}
    for result in results:
        for engine, reason in result.withdrawn.items():
            brief = reason.strip().splitlines()[-1]  # OpenVINO opens with a trace of its source.
            lines[result.row, engine] = (
                f"- {result.title} raced without {title_of(engine)}: {brief}"
            )
    return "\n".join(lines.values())


def _measure_cells(measure: floors.Measure) -> list[str]:
    found = f"{measure.value:.2f}{measure.unit}"
    floor = f"{'≤' if measure.less_is_better else '≥'} {measure.floor:.2f}{measure.unit}"
    return [measure.title, found, floor, "yes" if measure.met else "NO"]


def _speed_table(results: Sequence[Result], engines: Sequence[str]) -> str:
    columns = _engine_columns(engines, "ms", lambda each: milliseconds(each.seconds))
    columns.append(("Ratio", _each(lambda result: result.ratio, "{:.2f}×")))
    if any(result.share_of_limit for result in results):
        columns.append(("Of the limit", _each(lambda result: result.share_of_limit, "{:.0%}")))
    return _by_model(results, [*columns, ("Error", _worst_error)])


def _loading_table(results: Sequence[Result], engines: Sequence[str]) -> str:
    loads = _engine_columns(engines, "ms", lambda each: f"{each.load_seconds * 1e3:.0f}")
    peaks = _engine_columns(engines, "MiB", lambda each: f"{each.added_bytes / 2**20:.0f}")
    return _by_model(results, loads + peaks)


def _accuracy_table(accuracies: Sequence[Accuracy]) -> str:
    rows = [
        [
            each.title,
            each.metric,
            f"{each.lanner:.2e}",
            f"{each.onnxruntime:.2e}",
            f"{each.ratio:.2f}×",
        ]
        for each in accuracies
    ]
    return markdown_table(["Model", "Mean of", "Lanner", "ONNX Runtime", "Ratio"], rows)


def _by_model(results: Sequence[Result], columns: Sequence[_Column]) -> str:
    """Gives each model one line, for all of its thread counts."""
    lines: dict[str, list[Result]] = {}
    for result in results:
        lines.setdefault(result.title + " (seeded)" * result.seeded, []).append(result)
    rows = [[title, *(cell(line) for _, cell in columns)] for title, line in lines.items()]
    return markdown_table(["Model", *(heading for heading, _ in columns)], rows)


def _engine_columns(
    engines: Sequence[str], unit: str, describe: Callable[[Measurement], str]
) -> list[_Column]:
    def figure(place: int, result: Result) -> str | None:
        # By place and not by name, since an engine can race against itself.
        raced = [at for at, name in enumerate(engines) if at < 2 or name not in result.withdrawn]
        found = dict(zip(raced, result.measurements, strict=False)).get(place)
        return describe(found) if found else None

    return [
        (f"{title_of(engine)}, {unit}", _each(functools.partial(figure, place)))
        for place, engine in enumerate(engines)
    ]


def _each(figure: Callable[[Result], float | str | None], form: str = "{}") -> _Cell:
    """Makes a cell with a figure for each thread count, or one dash if there are none."""

    def cell(line: Sequence[Result]) -> str:
        figures = ["-" if each is None else form.format(each) for each in map(figure, line)]
        return "-" if set(figures) == {"-"} else " / ".join(figures)

    return cell


def _worst_error(line: Sequence[Result]) -> str:
    if any(result.problem for result in line):
        return "FAILED"
    if all(result.error is None for result in line):
        return "-"
    error = max(result.error or 0.0 for result in line)
    return f"{error:.0e}" if error else "0"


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
