"""`lanner devices`, and what the other commands do with a device."""

import json

import numpy as np
import pytest

from tests.devices import toys

PLUGIN = ("--plugin", toys.PLUGIN)
TOY = ("--device", "toy", *PLUGIN)
NO_KERNEL = "the device has no kernel for the operator"


@pytest.fixture
def split(shell):
    """A model for the toy, but for a Softmax in its middle."""
    return shell.model(
        """(float[64, 64] x) => (float[64, 64] y) {
            p = MatMul(x, w)
            s = Softmax(p)
            y = MatMul(s, w)
        }""",
        w=np.random.default_rng(0).standard_normal((64, 64), np.float32),
    )


def test_a_named_back_end_lists_all_its_devices(shell):
    report = shell.json("devices", "toy", *PLUGIN)
    assert report["not_listed"] == []
    assert report["devices"][1:] == [
        {
            "name": "toy:1",
            "backend": "toy",
            "kind": "cpu",
            "description": "Second toy",
            "driver": "1",
            "memory_bytes": 1 << 30,
        }
    ]
    lines = shell.text("devices", "toy", *PLUGIN).splitlines()
    assert lines[1].split() == ["toy:0", "First", "toy", "1", "1.1", "GB"]


def test_every_back_end_has_a_device_or_a_reason(shell):
    shell.environment["ASAN_OPTIONS"] += ":detect_leaks=0"  # Drivers leak.
    report = shell.json("devices", *PLUGIN)
    reasons = {each["backend"]: each["reason"] for each in report["not_listed"]}
    listed = {each["backend"] for each in report["devices"]}
    assert listed | set(reasons) >= {"cpu", "reference", "cuda", "musa", "opencl", "toy"}
    assert "XRE and XDNN" in reasons["kunlun"]
    assert all(reason and not reason.startswith(f"{name}:") for name, reason in reasons.items())
    assert "cpu" not in {each["kind"] for each in report["devices"]}
    assert "`lanner devices toy`, or use --device toy:cpu" in reasons["toy"]


def test_a_missing_device_or_plug_in_is_named(shell, relu):
    assert "toy:2" in shell.error(1, "run", relu, "--device", "toy:2", *PLUGIN)
    assert "CNRT and CNNL" in shell.error(1, "run", relu, "--device", "cambricon:0")
    assert "absent.so" in shell.error(1, "run", relu, "--plugin", "./absent.so")


def test_a_model_that_stays_on_the_device_runs_silently(shell, relu):
    x = shell.array("x.npy", [[-1, 2]])
    assert shell.outputs(relu, x, *TOY, "--no-fallback")["y"].tolist() == [[0, 2]]
    assert " on toy:0 (First toy), " in shell.text("bench", relu, *TOY, "--runs", "1")


@pytest.mark.parametrize("words", [["run"], ["bench", "--runs", "1"]])
def test_falling_back_is_reported_or_refused(shell, split, words):
    result = shell.start(*words, split, *TOY, "--json")
    assert (result.returncode, json.loads(result.stdout)["device"]) == (0, "toy:0")
    assert result.stderr.startswith("lanner: 1 of 3 nodes fell back to the CPU (1 Softmax)")
    assert NO_KERNEL in shell.error(1, *words, split, *TOY, "--no-fallback")


def test_inspect_says_where_each_node_runs(shell, split):
    placement = shell.json("inspect", split, *TOY)["placement"]
    counts = ("on_device", "fell_back", "always_on_cpu", "uploads", "downloads")
    assert [placement[key] for key in counts] == [2, 1, 0, 2, 2]
    assert placement["reasons"] == [
        {"device": "toy:0", "reason": "the device takes it", "count": 2},
        {"device": "cpu", "reason": NO_KERNEL, "count": 1},
    ]
    step = {"device": "cpu", "operator": "Softmax", "reason": NO_KERNEL, "node": "s"}
    assert step in placement["steps"]
    assert "placement" not in shell.json("inspect", split)

    text = " ".join(shell.text("inspect", split, *TOY).split())
    assert "Nodes on toy:0 2 Nodes that fell back to the CPU 1" in text
    assert f"1 cpu {NO_KERNEL} 1 Softmax" in text


def test_profile_shows_devices_and_copies(shell, split):
    steps = shell.json("profile", split, *TOY, "--runs", "1")["steps"]
    product = ["lanner.Upload", "lanner.MatMul", "lanner.Download"]
    assert [step["operator"] for step in steps] == [*product, "Softmax", *product]
    assert [step["device"] for step in steps[1::2]] == ["toy:0", "cpu", "toy:0"]
    assert steps[3]["reason"] == NO_KERNEL
    headings = shell.text("profile", split, *TOY, "--runs", "1").splitlines()[3].split()
    assert headings[3:] == ["Threads", "Operator", "Device", "Kernel", "Shape", "Reason", "Node"]


def test_tuning_is_kept_in_the_cache(shell):
    model = shell.model("(float[4] x) => (float[4] y) { y = LeakyRelu(x) }")

    def kernel(*words):
        return shell.json("profile", model, *TOY, "--runs", "1", *words)["steps"][1]["kernel"]

    assert kernel("--cache", "kept") == "slow"
    assert kernel("--cache", "kept", "--tune") == "quick"
    assert kernel("--cache", "kept") == "quick"


def test_a_useless_cache_gets_a_warning(shell, relu):
    result = shell.start("run", relu, *TOY, "--cache", "absent/kept")
    assert result.returncode == 0
    assert "absent/kept cannot be written" in result.stderr
