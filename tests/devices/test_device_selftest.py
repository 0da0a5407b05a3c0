"""The device under test passes `lanner selftest`, which reaches every kernel that it lists."""

import json
import subprocess

from tests import support


def test_every_kernel_is_tested_and_passes():
    command = [support.COMMAND, "selftest", "--device", support.DEVICE, "--json"]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert result.stdout, result.stderr
    report = json.loads(result.stdout)
    assert report["failures"] == [], json.dumps(report["failures"][:5], indent=2)
    assert [row["operator"] for row in report["operators"] if row["verdict"] == "untested"] == []
    assert result.returncode == 0, result.stderr
