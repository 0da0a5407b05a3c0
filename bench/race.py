"""Races engines on one row: loads them, compares their outputs, then times them in turns.

A shared machine's speed can change by half from one minute to the next, so the engines alternate
in short turns and only ratios within a round are trusted. A round is a whole number of runs: one
turn each for most rows, but several for a run as long as a generation.
"""

import contextlib
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from bench.agreement import SEEDED_TOLERANCE, TRAINED_TOLERANCE, MismatchError, calibrated_tolerance
from bench.engines import ENGINES, Tensors
from bench.lane import Lane
from bench.models import seeded_marker
from bench.processes import BenchError
from bench.results import Measurement, Result
from bench.rows import Row

# Long enough to dwarf waking a process and refilling its caches, short enough to follow drift.
_TURN_SECONDS = 0.15
_FEWEST_ROUNDS = 3


class Timed(Protocol):
    def time_steps(self, steps: int, /) -> float:
        """Returns the seconds that so many steps took."""


@dataclass(frozen=True)
class Schedule:
    turns: tuple[int, ...]  # The steps of each turn that an engine takes in one round.
    runs_per_round: int
    rounds: int


def plan_schedule(
    step_seconds: float, steps_per_run: int, row_seconds: float, rounds: int | None
) -> Schedule:
    steps_per_turn = max(1, round(_TURN_SECONDS / step_seconds))
    runs = max(1, steps_per_turn // steps_per_run)
    steps = runs * steps_per_run
    turn_count = math.ceil(steps / steps_per_turn)
    turns = tuple((steps + turn) // turn_count for turn in range(turn_count))
    if rounds is None:
        rounds = max(_FEWEST_ROUNDS, round(row_seconds / (steps * step_seconds)))
    return Schedule(turns, runs, rounds)


def engine_version(engine: str) -> str:
    """Asks in a worker, like everything else, so that this process never loads an engine."""
    with contextlib.closing(Lane(engine)) as lane:
        return lane.import_engine()


def race(row: Row, path: Path, engines: Sequence[str], threads: int, rounds: int | None) -> Result:
    """Races the first engine against the rest, with the second as the reference for outputs.

    An engine that fails or disagrees gives a result with a `problem`, so other rows still run.
    """
    result = Result(
        row.name, row.title, threads, seeded=seeded_marker(path).exists(), table=row.table
    )
    measurements = [Measurement(engine) for engine in engines]
    _read_into_page_cache(path)
    with contextlib.ExitStack() as stack:
        try:
            for measurement in measurements:
                measurement.load_seconds = _time_lone_load(measurement.engine, row, path, threads)

            lanes = []
            first_outputs = []
            for measurement in measurements:
                lane = stack.enter_context(contextlib.closing(Lane(measurement.engine)))
                measurement.bare_bytes = lane.peak_bytes()
                lane.import_engine()
                load_seconds, outputs = lane.load(path, threads, row.workload)
                measurement.load_seconds = min(measurement.load_seconds, load_seconds)
                lanes.append(lane)
                first_outputs.append(outputs)

            step_seconds = _check_outputs(row, path, lanes, first_outputs, result)
            steps_per_run = row.workload.steps_per_run
            schedule = plan_schedule(step_seconds, steps_per_run, row.table.row_seconds, rounds)
            timings = time_rounds(lanes, schedule)
            for lane, measurement, seconds in zip(lanes, measurements, timings, strict=True):
                measurement.round_seconds = seconds
                measurement.peak_bytes = lane.peak_bytes()
            result.measurements = measurements
        except BenchError as error:
            result.problem = str(error)
    return result


def time_rounds(lanes: Sequence[Timed], schedule: Schedule) -> list[list[float]]:
    """Returns, for each lane, the time of one run in each round."""
    timings = [[0.0] * schedule.rounds for _ in lanes]
    order = list(range(len(lanes)))
    for round_index in range(schedule.rounds):
        for steps in schedule.turns:
            for index in order:
                seconds = lanes[index].time_steps(steps)
                timings[index][round_index] += seconds / schedule.runs_per_round
            order.reverse()  # So that a steady drift favours no engine.
    return timings


def _read_into_page_cache(path: Path) -> None:
    """Spares whichever engine loads first from paying for the disk."""
    with path.open("rb", buffering=0) as file:
        while file.read(1 << 20):
            pass


def _time_lone_load(engine: str, row: Row, path: Path, threads: int) -> float:
    """Times a load with no other engine in memory.

    In a virtual machine, an engine that loads while another holds the recently used pages can
    take up to twice as long, which would favour whichever engine is named first.
    """
    with contextlib.closing(Lane(engine)) as lane:
        lane.import_engine()
        return lane.load(path, threads, row.workload)[0]


def _check_outputs(
    row: Row, path: Path, lanes: Sequence[Lane], first_outputs: Sequence[Tensors], result: Result
) -> float:
    """Compares the opening steps into `result`; returns the slowest engine's time for a step."""
    calls = [first_outputs]
    slowest = []
    for _ in range(1, row.workload.checked_steps):
        seconds, outputs = zip(*(lane.step() for lane in lanes), strict=True)
        slowest.append(max(seconds))
        calls.append(outputs)

    wider = result.seeded and not row.table.calibrated
    _compare(row, lanes, calls, SEEDED_TOLERANCE if wider else TRAINED_TOLERANCE, result)
    # Calibrating costs a load and never narrows the bound, so it waits until it can matter.
    if row.table.calibrated and result.problem and result.error is not None:
        expected = [outputs[1] for outputs in calls]
        tolerance = _calibrate(row, path, lanes[1].engine, result.threads, expected)
        _compare(row, lanes, calls, tolerance, result)
    return float(statistics.median(slowest))


def _calibrate(
    row: Row, path: Path, engine: str, threads: int, optimised: Sequence[Tensors]
) -> float:
    with contextlib.closing(Lane(engine)) as lane:
        lane.import_engine()
        plain = [lane.load(path, threads, row.workload, optimise=False)[1]]
        plain += [lane.step()[1] for _ in optimised[1:]]
    try:
        return calibrated_tolerance(row.compare, zip(plain, optimised, strict=True))
    except MismatchError as mismatch:
        raise BenchError(f"{ENGINES[engine].title} disagrees with itself: {mismatch}") from None


def _compare(
    row: Row,
    lanes: Sequence[Lane],
    calls: Sequence[Sequence[Tensors]],
    tolerance: float,
    result: Result,
) -> None:
    """Stops at the first problem: once a token differs, so does all that follows it."""
    result.error, result.problem = 0.0, None
    reference = ENGINES[lanes[1].engine].title
    for step, outputs in enumerate(calls, start=1):
        for index in (0, *range(2, len(lanes))):
            title = ENGINES[lanes[index].engine].title
            prefix = f"{title} disagrees with {reference} on call {step}"
            try:
                error = row.compare(outputs[index], outputs[1])
            except MismatchError as mismatch:
                result.error, result.problem = None, f"{prefix}: {mismatch}"
                return
            result.error = max(result.error, error)
            if error > tolerance:
                excess = f"by {error:.1e} of the largest output, over {tolerance:.1e}"
                result.problem = f"{prefix} {excess}"
                return
