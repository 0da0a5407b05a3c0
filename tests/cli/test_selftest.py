"""`lanner selftest` passes sound kernels, and finds each kind of mistake in a plug-in's."""

import json
import re

import numpy as np
import pytest

from tests.devices import toys

TOY = ("--device", "toy", "--plugin", toys.PLUGIN)
FAULTY = ("--device", "toy", "--plugin", toys.PLUGIN.with_name("faulty_toy.so"))

# Conv, Relu and MaxPool in float32, without fusion.
RELU_CASE = "layers.2.2"


def rows_of(report):
    return {row["operator"]: row for row in report["operators"]}


def with_fault(shell, fault, *words):
    result = shell.start("selftest", *FAULTY, "--device-option", f"fault={fault}", *words, "--json")
    assert result.returncode == 1
    assert re.fullmatch(r"lanner: toy:0 failed \d+ of \d+ cases\n", result.stderr)
    return json.loads(result.stdout)


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_the_host_passes_every_case(shell, device):
    report = shell.json("selftest", "--device", device)
    assert report["passed"] > 200
    assert (report["failed"], report["not_claimed"], report["failures"]) == (0, 0, [])
    assert all(row["verdict"] == "ok" and row["error"] <= 1 for row in report["operators"])


def test_what_a_plug_in_lacks_is_not_a_failure(shell):
    report = shell.json("selftest", *TOY)
    rows = rows_of(report)
    assert report["passed"] and report["not_claimed"] and not report["failed"]
    assert rows["lanner.Conv"]["verdict"] == "not claimed"
    assert "untested" not in {row["verdict"] for row in rows.values()}
    assert rows["lanner.Copy"]["verdict"] == rows["lanner.MatMul"]["verdict"] == "ok"
    assert "the toy has only plain products" in rows["lanner.MatMul"]["reasons"]


def test_an_operator_that_no_case_reaches_is_untested(shell):
    rows = rows_of(shell.json("selftest", *FAULTY))
    assert [rows[name]["verdict"] for name in ("Relu", "Det")] == ["ok", "untested"]
    assert rows["Relu"]["algorithms"] == ["safe", "risky"]
    assert "Det" not in rows_of(shell.json("selftest", *FAULTY, RELU_CASE))


def test_testing_nothing_is_a_failure(shell):
    result = shell.start("selftest", *FAULTY, "layers.3")
    assert result.returncode == 1
    assert "claimed none of the cases" in result.stderr


def test_operands_pick_cases(shell):
    names = ["layers", "layers.2", RELU_CASE]
    assert [shell.json("selftest", name)["passed"] for name in names] == [12, 4, 1]
    assert shell.json("selftest", "lanner.Conv") == shell.json("selftest", "Conv")
    assert shell.start("selftest", RELU_CASE, "--verbose").stderr.startswith(f"{RELU_CASE} (float[")


@pytest.mark.parametrize(
    ("fault", "algorithms", "message"),
    [
        ("value", [None, "safe", "risky"], r"run 1 of 3: y \[2, 4, 5, 4\] has \d+ wrong elements"),
        ("algorithm", ["risky"], r"run 1 of 3: .* y\[0, 0, \d, \d\] is .*, where the reference"),
        ("late", [None, "safe", "risky"], "run 3 of 3: "),
        ("compile", [None], "it does not compile:\nline 1"),
    ],
)
def test_mistakes_are_found(shell, fault, algorithms, message):
    report = with_fault(shell, fault, RELU_CASE)
    assert rows_of(report)["Relu"]["verdict"] == "failed"
    assert [failure["algorithm"] for failure in report["failures"]] == algorithms
    assert all(re.search(message, failure["message"]) for failure in report["failures"])


def test_zeros_that_are_never_written_are_found(shell):
    messages = [failure["message"] for failure in with_fault(shell, "gaps", "Relu")["failures"]]
    assert any(each.endswith("was never written, where the reference has 0") for each in messages)


def test_a_convolution_is_tested_on_a_device_without_transposes(shell):
    row = rows_of(with_fault(shell, "idle", "Conv"))["lanner.Conv"]
    assert row["failed"] == row["cases"] > 10
    assert row["not_claimed"] == 0


def test_accepting_a_bad_index_is_a_failure(shell):
    messages = [failure["message"] for failure in with_fault(shell, "idle", "Gather")["failures"]]
    assert "run 1 of 3: it succeeds on data that the reference refuses" in messages


def test_a_failure_is_written_out_to_be_reproduced(shell):
    (failure,) = with_fault(shell, "algorithm", RELU_CASE, "--output", "faults")["failures"]
    folder = shell.folder / failure["folder"]
    expected, found = (np.load(folder / kind / "y.npy") for kind in ("expected", "found"))
    again = shell.outputs(
        folder / "model.onnxtxt", folder / "inputs" / "x.npy", "--device", "reference"
    )
    np.testing.assert_allclose(again["y"], expected, rtol=1e-6)
    np.testing.assert_allclose(found, expected * 1.0001, atol=1e-5)
    assert "Relu (risky)" in failure["kernels"]


def test_the_seed_changes_the_data(shell):
    first, same, other = (
        with_fault(shell, "value", RELU_CASE, "--seed", seed)["failures"] for seed in "117"
    )
    assert first == same != other


def test_table(shell):
    result = shell.start("selftest", *FAULTY, "--device-option", "fault=algorithm", RELU_CASE)
    lines = [line.split() for line in result.stdout.splitlines()]
    assert lines[0] == ["toy:0:", "First", "toy"]
    assert ["Relu", "FAILED", "1", "0"] in [line[:4] for line in lines]
    assert ["lanner.Conv", "the", "toy", "is", "not", "idle"] in lines
    assert [RELU_CASE, "FAILED"] in lines and ["Algorithm", "risky"] in lines
    assert result.stdout.endswith("\n0 passed, 1 failed, 0 not claimed\n")
