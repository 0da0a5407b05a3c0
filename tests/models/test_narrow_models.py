"""Whole models in narrow types: their error against float32, and a chat with one."""

import subprocess
import sys

import pytest

import lanner
from bench.accuracy import measure_accuracy
from bench.floors import ERROR_CEILING
from bench.models import ensure_model
from bench.rows import select_rows

TRAINED = [row for row in select_rows(["narrow", "in-place"]) if row.original != "mobilenetv2"]


def marked(row):
    mark = pytest.mark.slow if row.original == "minilm" else pytest.mark.heavy
    return pytest.param(row, id=row.model, marks=mark)


@pytest.mark.parametrize(
    "row", [marked(row) for row in {row.model: row for row in TRAINED}.values()]
)
def test_the_error_is_no_worse_than_onnx_runtimes(row):
    assert measure_accuracy(row).ratio <= ERROR_CEILING


@pytest.mark.heavy
def test_a_chat_remembers_its_first_turn(tmp_path, pytestconfig):
    lanner.quantize(ensure_model("smollm2"), tmp_path / "small.onnx", "int8")
    done = subprocess.run(
        [sys.executable, pytestconfig.rootpath / "examples" / "chat.py", tmp_path / "small.onnx"],
        input="What is the capital of France?\nWhich river flows through that city?\n",
        capture_output=True,
        text=True,
        check=True,
    )
    _, first, second, _ = done.stdout.split("> ")
    assert "Paris" in first
    assert "Seine" in second
