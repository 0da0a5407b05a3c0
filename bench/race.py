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
from bench.models import ensure_model, seeded_marker
from bench.processes import BenchError
from bench.results import Measurement, Result, median_ratio
from bench.rows import LOADING_ROWS, Row

# Long enough to dwarf waking a process and refilling its caches, short enough to follow drift.
_TURN_SECONDS = 0.15
_FEWEST_ROUNDS = 3
_CLOSE_CALL = 0.12  # How far from its floor a ratio can stray by chance.
_MOST_REPEATS = 4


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


@dataclass
class _Entrant:
    """An engine that has loaded the model and taken the opening steps."""

    lane: Lane
    measurement: Measurement
    outputs: list[Tensors]
    step_seconds: float


def race(row: Row, path: Path, engines: Sequence[str], threads: int, rounds: int | None) -> Result:
    """Races the first engine against the rest, with the second as the reference for outputs.

    If one of those two fails or they disagree, the result has a `problem`, and other rows still
    run. A further peer that cannot run the model, or gives other outputs, is only withdrawn.
    """
    result = Result(
        row.name, row.title, threads, seeded=seeded_marker(path).exists(), table=row.table
    )
    _read_into_page_cache(path)
    lone_loads = {}
    if row.name in LOADING_ROWS:
        lone_loads = {engine: _time_lone_load(engine, row, path, threads) for engine in engines}
    with contextlib.ExitStack() as stack:
        try:
            entrants = _admit(stack, row, path, engines, result)
            slowest = max(entrant.step_seconds for entrant in entrants)
            steps_per_run = row.workload.steps_per_run
            schedule = plan_schedule(slowest, steps_per_run, row.table.row_seconds, rounds)
            _time_until_clear(entrants, schedule, None if rounds else row.table.floor)
            for entrant in entrants:
                measurement = entrant.measurement
                measurement.peak_bytes = entrant.lane.peak_bytes()
                lone_load = lone_loads.get(measurement.engine, math.inf)
                measurement.load_seconds = min(measurement.load_seconds, lone_load)
            result.measurements = [entrant.measurement for entrant in entrants]
        except BenchError as error:
            result.problem = str(error)
    return result


def _time_until_clear(
    entrants: Sequence[_Entrant], schedule: Schedule, floor: float | None
) -> None:
    """Repeats the schedule while the call is close. Every round counts, whichever way it went."""
    contender, *peers = (entrant.measurement for entrant in entrants)
    for _ in range(_MOST_REPEATS):
        timings = time_rounds([entrant.lane for entrant in entrants], schedule)
        for entrant, seconds in zip(entrants, timings, strict=True):
            entrant.measurement.round_seconds += seconds
        ratio = min(median_ratio(peer, contender) for peer in peers)
        if floor is None or abs(ratio - floor) > _CLOSE_CALL:
            return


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
        try:
            lane.import_engine()
            return lane.load(path, threads, row.workload)[0]
        except BenchError:
            return math.inf  # The race's own load will say why.


def _admit(
    stack: contextlib.ExitStack, row: Row, path: Path, engines: Sequence[str], result: Result
) -> list[_Entrant]:
    """Starts the engines and checks their outputs into `result`; returns those that race."""

    def enter(engine: str) -> _Entrant:
        lane = stack.enter_context(contextlib.closing(Lane(engine)))
        return _open(lane, row, path, result.threads)

    contender, reference = entrants = [enter(engine) for engine in engines[:2]]

    narrow_tolerance = _allow_for_narrowing(row, reference, result.threads)

    def check(entrant: _Entrant) -> tuple[float | None, str | None]:
        wider = result.seeded and not row.table.calibrated
        tolerance = max(SEEDED_TOLERANCE if wider else TRAINED_TOLERANCE, narrow_tolerance)
        error, problem = _compare(row, entrant, reference, tolerance)
        # Calibrating costs a load and never narrows the bound, so it waits until it can matter.
        if row.table.calibrated and problem and error is not None:
            tolerance = _calibrate(row, path, engines[1], result.threads, reference.outputs)
            return _compare(row, entrant, reference, tolerance)
        return error, problem

    result.error, result.problem = check(contender)
    for engine in engines[2:]:
        try:
            peer = enter(engine)
            _, problem = check(peer)
        except BenchError as error:
            problem = str(error)
        if problem:
            result.withdrawn[engine] = problem
        else:
            entrants.append(peer)
    return entrants


def _open(lane: Lane, row: Row, path: Path, threads: int) -> _Entrant:
    measurement = Measurement(lane.engine, bare_bytes=lane.peak_bytes())
    lane.import_engine()
    measurement.load_seconds, first = lane.load(path, threads, row.workload)
    steps = [lane.step() for _ in range(1, row.workload.checked_steps)]
    seconds, later = zip(*steps, strict=True)
    return _Entrant(lane, measurement, [first, *later], statistics.median(seconds))


def _opening_steps(
    row: Row, path: Path, engine: str, threads: int, optimise: bool = True
) -> list[Tensors]:
    with contextlib.closing(Lane(engine)) as lane:
        lane.import_engine()
        first = lane.load(path, threads, row.workload, optimise=optimise)[1]
        return [first, *(lane.step()[1] for _ in range(1, row.workload.checked_steps))]


def _allow_for_narrowing(row: Row, reference: _Entrant, threads: int) -> float:
    """Two engines round differently, so each may stray as far from float32 as the reference does.

    `bench.accuracy` then holds Lanner's own error to a much closer bound.
    """
    if not row.original:
        return 0.0
    exact = _opening_steps(row, ensure_model(row.original), reference.lane.engine, threads)
    return 2 * max(
        row.compare({name: tensor.astype("f4") for name, tensor in narrow.items()}, wide)
        for narrow, wide in zip(reference.outputs, exact, strict=True)
    )


def _calibrate(
    row: Row, path: Path, engine: str, threads: int, optimised: Sequence[Tensors]
) -> float:
    plain = _opening_steps(row, path, engine, threads, optimise=False)
    try:
        return calibrated_tolerance(row.compare, zip(plain, optimised, strict=True))
    except MismatchError as mismatch:
        raise BenchError(f"{ENGINES[engine].title} disagrees with itself: {mismatch}") from None


def _compare(
    row: Row, entrant: _Entrant, reference: _Entrant, tolerance: float
) -> tuple[float | None, str | None]:
    """Returns the worst error, if there is one to measure, and the problem, if any.

    It stops at the first problem: once a token differs, so does all that follows it.
    """
    ours, theirs = (ENGINES[each.lane.engine].title for each in (entrant, reference))
    worst = 0.0
    for step, outputs in enumerate(zip(entrant.outputs, reference.outputs, strict=True), start=1):
        prefix = f"{ours} disagrees with {theirs} on call {step}"
        try:
            worst = max(worst, row.compare(*outputs))
        except MismatchError as mismatch:
            return None, f"{prefix}: {mismatch}"
        if worst > tolerance:
            return worst, f"{prefix} by {worst:.1e} of the largest output, over {tolerance:.1e}"
    return worst, None
