"""Tests that OpenVINO's telemetry cannot start in a worker, with a stand-in for its package."""

import os
import subprocess
import sys

from bench.processes import REPOSITORY


def test_a_worker_cannot_import_the_telemetry(tmp_path):
    (tmp_path / "openvino_telemetry.py").write_text("print('started')")
    done = subprocess.run(
        [sys.executable, "-c", "import bench.worker, openvino_telemetry"],
        cwd=REPOSITORY,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout == ""
    assert "import of openvino_telemetry halted" in done.stderr
