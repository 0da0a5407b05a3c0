"""Tests that the peers' telemetry cannot start in a worker, with stand-ins for their packages."""

import os
import subprocess
import sys

import pytest

from bench.processes import REPOSITORY


@pytest.mark.parametrize("module", ["openvino_telemetry", "MNN.tools", "aliyun"])
def test_a_worker_cannot_import_the_telemetry(tmp_path, module):
    (tmp_path / "MNN").mkdir()
    (tmp_path / "MNN" / "__init__.py").touch()
    (tmp_path / f"{module.replace('.', '/')}.py").write_text("print('started')")
    done = subprocess.run(
        [sys.executable, "-c", f"import bench.worker, {module}"],
        cwd=REPOSITORY,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout == ""
    assert f"import of {module} halted" in done.stderr
