"""Tests the race's schedule, ratios and verdicts, with scripted engines and made-up times."""

import json
from dataclasses import replace

import numpy as np
import pytest

from bench import race
from bench.models import seeded_marker
from bench.processes import BenchError
from bench.report import Report, to_json, to_markdown
from bench.results import Measurement, Result, geometric_mean
from bench.rows import CORE, WIDE, Row
from bench.workloads import Images

ENGINES = ["lanner", "onnxruntime"]
ALL_ENGINES = [*ENGINES, "openvino"]


@pytest.fixture
def run_race(tmp_path, monkeypatch):
    """Races a contender that is twice as fast as its peer, and whose answers the test gives.

    Given the answers of a `third` engine, that races too, and is the fastest of all.
    """

    def run(answer, *, seeded=False, table=CORE, unoptimised=1.0, third=None, peer=0.02):
        answers = {"lanner": answer, "onnxruntime": lambda: 1.0, "openvino": third}
        seconds = {"lanner": 0.01, "onnxruntime": peer, "openvino": 0.005}

        class ScriptedLane:
            def __init__(self, engine):
                self.engine = engine
                self.peaks = iter([30 * 2**20, 130 * 2**20])

            def import_engine(self):
                return "1.0"

            def load(self, *_, optimise=True):
                return 0.5, {"y": np.array([1.0 if optimise else unoptimised])}

            def step(self):
                return self.time_steps(1), {"y": np.array([answers[self.engine]()])}

            def time_steps(self, count):
                return count * seconds[self.engine]

            def peak_bytes(self):
                return next(self.peaks)

            def close(self):
                pass

        monkeypatch.setattr(race, "Lane", ScriptedLane)
        path = tmp_path / "model.onnx"
        path.touch()
        if seeded:
            seeded_marker(path).touch()
        row = Row("row", "Row", "model", Images(), table=table)
        return race.race(row, path, ALL_ENGINES if third else ENGINES, 1, None)

    return run


def report_of(*results):
    return Report("Some CPU", ENGINES, dict.fromkeys(ENGINES, "1.0"), results)


def test_a_race_is_reported(run_race):
    report = report_of(run_race(lambda: 1.00002))
    cells = [cell.strip() for cell in to_markdown(report).splitlines()[4].split("|")[1:-1]]
    assert cells == ["Row", "10.0", "20.0", "2.00×", "2e-05"]
    assert json.loads(to_json(report))["geometric_means"] == {"core": pytest.approx(2)}


def test_a_model_has_one_line_for_all_thread_counts(run_race):
    one = replace(run_race(lambda: 1.00002), row="bert", least_seconds=0.008)
    two = replace(run_race(lambda: 1.00003), row="bert", least_seconds=0.004, threads=2)
    lines = [line for line in to_markdown(report_of(one, two)).splitlines() if "| Row" in line]
    assert [[cell.strip() for cell in line.split("|")[2:-1]] for line in lines] == [
        ["10.0 / 10.0", "20.0 / 20.0", "2.00× / 2.00×", "80% / 40%", "3e-05"],
        ["500 / 500", "500 / 500", "100 / 100", "100 / 100"],
    ]


def test_a_third_engine_counts_if_it_is_the_faster_peer(run_race):
    result = run_race(lambda: 1.0, third=lambda: 1.0)
    assert (result.ratio, result.withdrawn) == (pytest.approx(0.5), {})


def test_a_close_call_on_either_side_is_raced_longer(run_race):
    def rounds(peer):
        return len(run_race(lambda: 1.0, peer=peer).measurements[0].round_seconds)

    assert rounds(0.009) == rounds(0.01) == 4 * rounds(0.005) == 4 * rounds(0.015)


def test_a_race_held_to_avx2_fails_on_problems_but_not_on_slow_rows(run_race):
    report = report_of(run_race(lambda: 1.0, peer=0.005), run_race(lambda: 2.0))
    assert len(report.failures()) == 2
    [failure] = replace(report, held=True).failures()
    assert "disagrees" in failure


def refuse():
    raise BenchError("OpenVINO raised RuntimeError: no such operator")


@pytest.mark.parametrize(
    ("third", "reason"), [(refuse, "no such operator"), (lambda: 1.1, "OpenVINO disagrees")]
)
def test_a_third_engine_that_fails_is_visibly_withdrawn(run_race, third, reason):
    result = run_race(lambda: 1.0, third=third)
    assert (result.ratio, result.failure) == (pytest.approx(2), None)
    text = to_markdown(Report("Some CPU", ALL_ENGINES, {}, [result]))
    cells = [cell.strip() for cell in text.splitlines()[4].split("|")[2:-1]]
    assert cells == ["10.0", "20.0", "-", "2.00×", "0"]
    assert "Row raced without OpenVINO" in text
    assert reason in text


def test_only_seeded_models_get_the_wider_tolerance(run_race):
    assert "Lanner disagrees with ONNX Runtime on call 2" in run_race(lambda: 1.0003).problem
    assert run_race(lambda: 1.0003, seeded=True).problem is None


def test_a_calibrated_bound_is_four_times_the_peers_own_difference(run_race):
    assert run_race(lambda: 1.0039, table=WIDE, unoptimised=1.001).problem is None
    assert "over 4.0e-03" in run_race(lambda: 1.0041, table=WIDE, unoptimised=1.001).problem
    assert "over 1.0e-04" in run_race(lambda: 1.0003, table=WIDE, seeded=True).problem
    assert run_race(lambda: 1.0039, unoptimised=1.001).problem


def test_each_table_has_its_own_mean_and_floor():
    def result(table, ratio):
        measurements = [Measurement("lanner", [1.0]), Measurement("onnxruntime", [ratio])]
        return Result("row", "Row", 1, False, measurements, error=0.0, table=table)

    report = report_of(result(CORE, 0.97), result(WIDE, 0.5), result(WIDE, 8.0))
    assert [bool(each.failure) for each in report.results] == [False, True, False]
    assert json.loads(to_json(report))["geometric_means"] == pytest.approx(
        {"core": 0.97, "wide": 2}
    )
    assert to_markdown(report).count("0.50× is below the floor of 0.9×") == 1


def test_failed_rows_are_shown_but_earn_no_speed(run_race):
    def crash():
        raise BenchError("Lanner was killed by SIGSEGV")

    results = [run_race(crash), run_race(lambda: float("nan"))]
    assert geometric_mean(results) is None
    text = to_markdown(report_of(*results))
    assert "SIGSEGV" in text
    assert "NaN" in text
    assert json.loads(to_json(report_of(*results)))["results"][0]["ratio"] is None


def test_ratio_is_the_median_of_the_rounds_against_the_fastest_peer():
    rounds = {"ours": [1, 2, 10], "slow": [9, 9, 99], "fast": [3, 8, 10]}
    result = Result("row", "Row", 1, False, [Measurement(*entry) for entry in rounds.items()])
    assert result.ratio == 3  # The ratio of the medians would be 4.


@pytest.mark.parametrize("step_seconds", [1e-5, 0.004, 0.02, 0.09, 5.0])
@pytest.mark.parametrize("steps_per_run", [1, 64])
def test_a_round_is_whole_runs_in_short_turns(step_seconds, steps_per_run):
    schedule = race.plan_schedule(step_seconds, steps_per_run, 3.0, None)
    assert sum(schedule.turns) == schedule.runs_per_round * steps_per_run
    assert all(steps == 1 or 0 < steps * step_seconds < 0.25 for steps in schedule.turns)
    assert schedule.rounds >= 3
    assert race.plan_schedule(step_seconds, steps_per_run, 3.0, 7).rounds == 7
