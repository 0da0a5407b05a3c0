"""The race on a GPU, as far as that goes without one."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import lanner
from bench.gpu.report import EAGER, GRAPHS, LANNER, Row, to_markdown
from bench.processes import REPOSITORY
from bench.pytorch_environment import pytorch_python
from bench.results import Measurement
from tests import support


def timed(batch, rounds):
    measurements = {engine: Measurement(engine, seconds) for engine, seconds in rounds.items()}
    return Row("net", "float16", batch, measurements, errors=dict.fromkeys(rounds, 2e-3))


def test_the_table_holds_each_row_to_its_target():
    rounds = {LANNER: [0.001, 0.002, 0.001], EAGER: [0.0012, 0.0024, 0.009], GRAPHS: [0.0005] * 3}
    broken = timed(1, {EAGER: [0.002]})
    broken.problems[LANNER] = "it is wrong"
    problem, header, _, *rows = to_markdown([timed(1, rounds), timed(32, rounds), broken]).split(
        "\n"
    )
    assert problem == "net, float16, batch 1: Lanner: it is wrong"
    assert "CUDA Graphs" in header
    assert "ONNX Runtime" not in header
    assert [[cell.strip() for cell in row.split("|")[2:-1]] for row in rows] == [
        ["1.00", "2.40 (1.20×)", "0.500 (0.50×)", "2e-03", "1.5× missed"],
        ["1.00", "2.40 (1.20×)", "0.500 (0.50×)", "2e-03", "1.0× met"],
        ["failed", "2.00", "failed", "", "1.5× missed"],
    ]


def test_the_script_refuses_an_unknown_stage():
    result = subprocess.run([REPOSITORY / "tools/check_gpu.sh", "rac"], capture_output=True)
    assert result.returncode == 2
    assert result.stderr.startswith(b"Usage: ")


@pytest.mark.heavy
def test_both_networks_run_on_the_device_and_agree_with_pytorch(tmp_path):
    support.require_device("opencl")
    flags = "--device opencl --precisions float32 float16 --batches 2 --image-size 32 --tokens 8"
    command = [pytorch_python(), "-m", "bench.gpu", *flags.split(), "--rounds", "1", "--no-tune"]
    environment = os.environ | {"PYTHONPATH": str(Path(lanner.__file__).parents[1])}
    subprocess.run(
        [*command, "--json", tmp_path / "race.json"], cwd=REPOSITORY, env=environment, check=True
    )
    rows = json.loads((tmp_path / "race.json").read_text())
    assert [list(row["measurements"]) for row in rows] == [[LANNER, EAGER]] * 4
