"""Tests the prediction for many threads, and the counts that it rests on."""

import numpy as np
import pytest

from bench import scaling
from bench.scaling import Node
from bench.steps import profile_steps
from bench.workloads import Repeated
from tests import support


@pytest.mark.parametrize(
    ("threads", "phases", "tasks", "speedup", "fills"),
    [
        (1, 0, 0, 1, False),
        (16, 1, 64, 16, True),
        (16, 1, 17, 8.5, True),  # One thread takes a second task while the others wait.
        (16, 4, 32, 8, False),
        (4, 1, 64, 4, False),
    ],
)
def test_a_phase_lasts_as_long_as_its_busiest_thread(threads, phases, tasks, speedup, fills):
    node = Node("Some", 10.0, threads, phases, tasks)
    assert scaling.predicted_speedup([node]) == pytest.approx(speedup, rel=1e-4)
    assert node.fills(16) == fills


def test_a_serial_node_limits_its_model():
    nodes = [Node("Wide", 16.0, 16, 1, 64), Node("Serial", 1.0, 1, 0, 0)]
    table = scaling.models_table({"Model": nodes}, 16)
    cells = [cell.strip() for cell in table.splitlines()[2].split("|")[1:-1]]
    assert cells == ["Model", "94%", "250000", "8.5×"]
    assert "not a measurement" in table
    assert "Serial" in scaling.idlers_table(nodes, 16, most=1)


def test_a_loop_has_the_phases_of_its_body_counted_once(tmp_path):
    model = support.build(
        """(float[1000,1000] x) => (y) {
            y = Loop(trips, "", x) <body = body (int64 i, bool go, float[1000,1000] s)
                => (bool again, float[1000,1000] t) { again = Identity(go)  t = Tanh(s) }>
        }""",
        trips=np.array(3),
    )
    path = tmp_path / "model.onnx"
    path.write_bytes(model.SerializeToString())
    workload = Repeated(lambda: {"x": np.ones((1000, 1000), np.float32)})
    steps = {step["operator"]: step for step in profile_steps(path, workload, threads=16)}
    assert [steps["Tanh"][key] for key in ("threads", "phases", "tasks")] == [16, 3, 3 * 64]
    assert [steps["Loop"][key] for key in ("threads", "phases", "tasks")] == [1, 0, 0]
