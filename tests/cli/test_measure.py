"""`lanner bench` and `lanner profile`: what they report, but never how fast it was."""

import numpy as np
import pytest


def test_bench_times_each_combination_of_sizes(shell, relu):
    report = shell.json("bench", relu, "--dim", "batch=1,2", "--dim", "len=3,4,5", "--runs", "7")
    assert [each["sizes"] for each in report["results"]] == [
        {"batch": batch, "length": length} for batch in (1, 2) for length in (3, 4, 5)
    ]
    assert report["load_seconds"] > 0
    for result in report["results"]:
        seconds = result["seconds"]
        assert result["runs"] == 7
        assert 0 < seconds["min"] <= seconds["p50"] <= seconds["p90"] <= seconds["p99"]
        assert seconds["p99"] <= seconds["max"] and seconds["first"] > 0


def test_percentiles_interpolate(shell, relu):
    seconds = shell.json("bench", relu, "--runs", "2")["results"][0]["seconds"]
    expected = np.percentile([seconds["min"], seconds["max"]], [50, 50, 90, 99])
    assert [seconds[key] for key in ("mean", "p50", "p90", "p99")] == pytest.approx(expected)


def test_bench_chooses_the_number_of_runs(shell, relu):
    assert shell.json("bench", relu)["results"][0]["runs"] >= 5


def test_peak_memory_is_the_commands_own(shell, relu):
    small, large = (
        shell.json("bench", relu, "--runs", "1", "--dim", f"length={length}")["peak_memory_bytes"]
        for length in (1, 4_000_000)
    )
    assert 30e6 < large - small < 100e6  # The input and the output have 16 MB each.


def test_bench_table(shell, relu):
    text = shell.text("bench", relu, "--dim", "length=16,128", "--runs", "1", "--threads", "1")
    for words in ["1 thread\n", "batch=1 by", "Load time", "Peak memory", "p99", "\nlength=128 "]:
        assert words in text


@pytest.fixture
def two_products(shell):
    return shell.model(
        """(float[4, 8] x, float[8, 16] a, float[16, 2] b) => (float[4, 2] y) {
            wide = MatMul(x, a)
            soft = Softmax(wide)
            y = MatMul(soft, b)
        }"""
    )


def test_profile_lists_steps_and_totals(shell, two_products):
    report = shell.json("profile", two_products, "--runs", "3", "--optimize", "none")
    steps = report["steps"]
    assert report["runs"] == 3
    assert [(step["node"], step["operator"]) for step in steps] == [
        ("wide", "MatMul"),
        ("soft", "Softmax"),
        ("y", "MatMul"),
    ]
    assert all(step["kernel"] for step in steps)
    assert steps[0]["flops"] == 2 * 4 * 8 * 16
    assert steps[0]["gflops_per_second"] == pytest.approx(1024e-9 / steps[0]["seconds"])
    assert report["seconds"] == pytest.approx(sum(step["seconds"] for step in steps))

    (products,) = (each for each in report["operators"] if each["operator"] == "MatMul")
    assert (products["count"], products["flops"]) == (2, 2 * 4 * 8 * 16 + 2 * 4 * 16 * 2)
    assert products["seconds"] == pytest.approx(steps[0]["seconds"] + steps[2]["seconds"])


def test_profile_table(shell, two_products):
    lines = shell.text("profile", two_products).splitlines()
    assert lines[3].split() == [
        "ms",
        "%",
        "GFLOP/s",
        "Threads",
        "Operator",
        "Kernel",
        "Shape",
        "Node",
    ]
    assert lines[-1].split()[1::2] == ["100.0", "Total"]


def test_profile_says_how_each_step_divides(shell):
    model = shell.model("(float[1000,1000] x, float[2] s) => (y, t) { y = Exp(x) t = Exp(s) }")

    def divisions(threads):
        steps = shell.json("profile", model, "--runs", "1", "--threads", threads)["steps"]
        return {each["node"]: (each["threads"], each["phases"], each["tasks"]) for each in steps}

    assert divisions("1") == {"y": (1, 0, 0), "t": (1, 0, 0)}
    assert divisions("16") == {"y": (16, 1, 64), "t": (1, 0, 0)}


def test_profile_of_a_model_without_steps(shell):
    model = shell.model("(float[2] x) => (float[2] x) {}")
    assert shell.json("profile", model, "--runs", "1")["flops"] == 0
    assert "nan" not in shell.text("profile", model, "--runs", "1")


def test_winograd_is_on_unless_turned_off(shell):
    weights = np.ones((32, 32, 3, 3), np.float32)
    model = shell.model("(float[1,32,34,34] x) => (y) { y = Conv(x, w) }", w=weights)
    assert "conv winograd" in shell.text("profile", model, "--runs", "1")
    assert "conv direct" in shell.text("profile", model, "--runs", "1", "--no-winograd")
