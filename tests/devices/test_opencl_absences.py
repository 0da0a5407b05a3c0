"""What Lanner says when OpenCL lacks something. The loader and PoCL are told to hide it."""

import os
import subprocess

import pytest

from tests import support


def selftest(**environment):
    command = [support.COMMAND, "selftest", "--device", "opencl", "pool.1.1"]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 1
    return done.stdout + done.stderr


@pytest.fixture
def only_pocl(tmp_path):
    """Settings under which the loader finds PoCL and no other driver."""
    registration = "/etc/OpenCL/vendors/pocl.icd"
    support.require(os.path.exists(registration), "PoCL is not installed")
    (tmp_path / "pocl.icd").symlink_to(registration)
    return {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}


def test_no_platform(only_pocl, tmp_path):
    (tmp_path / "pocl.icd").unlink()
    assert "the OpenCL loader found no platform: install" in selftest(**only_pocl)


def test_no_device(only_pocl):
    said = selftest(**only_pocl, POCL_DEVICES="none")
    assert "no OpenCL platform has a device: Portable Computing Language gave" in said


def test_groups_that_are_too_small(only_pocl):
    assert "can run only 16 of them" in selftest(**only_pocl, POCL_MAX_WORK_GROUP_SIZE="16")
