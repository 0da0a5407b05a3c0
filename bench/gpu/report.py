"""What the race on a GPU measured, its targets, and its table."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bench.report import markdown_table, milliseconds
from bench.results import Measurement, median_ratio

LANNER, EAGER, GRAPHS, ONNXRUNTIME = "Lanner", "Eager", "CUDA Graphs", "ONNX Runtime"


@dataclass
class Row:
    network: str
    precision: str
    batch: int
    measurements: dict[str, Measurement] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)  # Against PyTorch in strict float32.
    problems: dict[str, str] = field(default_factory=dict)  # Of the engines that were not timed.

    @property
    def title(self) -> str:
        return f"{self.network}, {self.precision}, batch {self.batch}"

    @property
    def target(self) -> float:
        """Against eager PyTorch, whose launches cost more than its arithmetic at batch 1."""
        return 1.5 if self.batch == 1 else 1.0

    def speed_against(self, peer: str) -> float | None:
        if LANNER not in self.measurements or peer not in self.measurements:
            return None
        return median_ratio(self.measurements[peer], self.measurements[LANNER])


def to_markdown(rows: Sequence[Row]) -> str:
    """Each peer's time is followed by how many times as fast Lanner is."""
    peers = [
        peer
        for peer in (EAGER, GRAPHS, ONNXRUNTIME)
        if any(peer in row.measurements or peer in row.problems for row in rows)
    ]
    header = ["Network", *(f"{engine}, ms" for engine in (LANNER, *peers)), "Error", "Target"]
    table = markdown_table(header, [_cells(row, peers) for row in rows])
    problems = [
        f"{row.title}: {engine}: {problem}"
        for row in rows
        for engine, problem in row.problems.items()
    ]
    return "\n".join((*problems, table))


def describe_row(row: Row) -> str:
    times = [f"{name} {milliseconds(each.seconds)} ms" for name, each in row.measurements.items()]
    return f"{row.title}: " + ", ".join(times + [f"{name} failed" for name in row.problems])


def _cells(row: Row, peers: Sequence[str]) -> list[str]:
    def timing(engine: str) -> str:
        if engine not in row.measurements:
            return "failed"
        speed = None if engine == LANNER else row.speed_against(engine)
        return milliseconds(row.measurements[engine].seconds) + (
            f" ({speed:.2f}×)" if speed else ""
        )

    error = f"{row.errors[LANNER]:.0e}" if LANNER in row.errors else ""
    verdict = "met" if (row.speed_against(EAGER) or 0) >= row.target else "missed"
    return [row.title, *map(timing, (LANNER, *peers)), error, f"{row.target}× {verdict}"]
