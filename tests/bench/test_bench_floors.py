"""Tests the summary of floors and the chart, on made-up results."""

from xml.etree import ElementTree

import pytest

from bench.chart import to_svg
from bench.floors import measures
from bench.results import Measurement, Result
from bench.rows import select_rows


def results_of(*names):
    """Lanner takes 1 s, ONNX Runtime 1.5 s and OpenVINO 1.2 s."""
    measurements = [
        Measurement("lanner", [1.0], load_seconds=1.0, peak_bytes=90, bare_bytes=10),
        Measurement("onnxruntime", [1.5], load_seconds=4.0, peak_bytes=110, bare_bytes=10),
        Measurement("openvino", [1.2], load_seconds=2.0, peak_bytes=500, bare_bytes=10),
    ]
    return [
        Result(row.name, row.title, 1, False, measurements, error=0.0, table=row.table)
        for row in select_rows(names)
    ]


def test_each_measure_stands_beside_its_floor():
    found = measures(results_of("core", "batch"), avx2=True)
    assert [(round(each.value, 6), each.floor, each.met) for each in found] == [
        (1.2, 1.25, False),  # The mean,
        (1.2, 0.95, True),  # the worst row,
        (1.2, 1.0, True),  # batches,
        (1.2, 1.1, True),  # AVX2,
        (4.0, 3.0, True),  # loading,
        (0.8, 0.7, False),  # and memory.
    ]
    assert len(measures(results_of("core", "batch"), avx2=False)) == 5


def test_the_library_has_a_ceiling():
    found = [measures([], False, size)[0] for size in (3_900_000, 4_100_000)]
    assert [(each.value, each.met) for each in found] == [(3.9, True), (4.1, False)]


def test_losing_to_a_guest_misses_no_floor():
    results = results_of("converted")
    results[0].measurements.append(Measurement("ncnn", [0.5]))
    assert (results[0].ratio, results[0].failure) == (0.5, None)
    assert measures(results, avx2=True) == []


def test_no_mean_is_judged_on_some_of_its_rows():
    results = results_of("core")
    next(result for result in results if result.row == "bert").problem = "wrong outputs"
    assert [each.title for each in measures(results, avx2=True)] == ["Main models: worst row"]


def test_bars_start_at_one_on_a_logarithmic_axis():
    def result(title, ratio, problem=None):
        measurements = [Measurement("lanner", [1.0]), Measurement("onnxruntime", [ratio])]
        return Result(title, title, 1, False, measurements, problem=problem)

    results = [result("A & B", 4.0), result("C", 0.5), result("D", 9.0, "wrong outputs")]
    chart = ElementTree.fromstring(to_svg(results, ["Peer"], "Some CPU"))
    _legend, ahead, behind = (
        {key: float(box.get(key)) for key in ("x", "width")} for box in chart.findall("{*}rect")
    )
    assert ahead["width"] == pytest.approx(2 * behind["width"], abs=0.2)
    assert behind["x"] + behind["width"] == pytest.approx(ahead["x"], abs=0.2)
    assert {"A & B", "4.00×", "0.50×"} <= {text.text for text in chart.findall("{*}text")}
