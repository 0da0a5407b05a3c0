"""Holds what a race measured, and works out the ratios."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

from bench.rows import CORE, Table


@dataclass
class Measurement:
    """One engine on one row."""

    engine: str
    round_seconds: list[float] = field(default_factory=list)  # The time of a run, in each round.
    load_seconds: float = 0.0  # From opening the model to its first result.
    peak_bytes: int = 0
    bare_bytes: int = 0  # The part of the peak that is Python and NumPy, before the engine.

    @property
    def seconds(self) -> float:
        return statistics.median(self.round_seconds)

    @property
    def added_bytes(self) -> int:
        return self.peak_bytes - self.bare_bytes


@dataclass
class Result:
    """One row at one thread count. The first engine is the contender; the rest are its peers."""

    row: str
    title: str
    threads: int
    seeded: bool
    measurements: list[Measurement] = field(default_factory=list)  # Empty if an engine failed.
    error: float | None = None  # None if the outputs could not be compared.
    problem: str | None = None
    table: Table = CORE
    withdrawn: dict[str, str] = field(default_factory=dict)  # Peers that did not race, and why.
    least_seconds: float | None = None  # What the machine's limits allow: see `bench.limits`.
    file_bytes: int = 0  # These two are for a decoder with its cache in place.
    cache_bytes: int = 0

    def peer(self, engine: str) -> Measurement | None:
        return next((each for each in self.measurements[1:] if each.engine == engine), None)

    @property
    def ratio(self) -> float | None:
        """How many times as fast as its fastest peer the contender is."""
        if not self.measurements:
            return None
        contender, *peers = self.measurements
        return min(median_ratio(peer, contender) for peer in peers)

    @property
    def share_of_limit(self) -> float | None:
        if self.least_seconds is None or not self.measurements:
            return None
        return self.least_seconds / self.measurements[0].seconds

    @property
    def failure(self) -> str | None:
        """The problem, or else a ratio below the floor, which still counts towards the mean."""
        floor = self.table.floor
        if self.problem is None and self.ratio and floor and self.ratio < floor:
            return f"{self.ratio:.2f}× is below the floor of {floor}×"
        return self.problem


@dataclass(frozen=True)
class Accuracy:
    """The errors of a narrowed model against its float32 original."""

    title: str
    metric: str
    lanner: float
    onnxruntime: float

    @property
    def ratio(self) -> float:
        return self.lanner / self.onnxruntime


def median_ratio(peer: Measurement, contender: Measurement) -> float:
    # A shared machine's speed drifts, but alike for both engines within one round.
    rounds = zip(peer.round_seconds, contender.round_seconds, strict=True)
    return statistics.median(theirs / ours for theirs, ours in rounds)


def geometric_mean(results: Sequence[Result]) -> float | None:
    """Over the rows that finished with the right outputs: a wrong answer has no speed."""
    ratios = [result.ratio for result in results if result.ratio and not result.problem]
    return statistics.geometric_mean(ratios) if ratios else None
