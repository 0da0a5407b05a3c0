"""Runs selftest's cases under Oclgrind, which finds the races and stray accesses that PoCL hides.

Oclgrind stands for a GPU, so kernels choose as they would on one. The option "device.isolate" lets
it see where each operand ends. Its check for uninitialised values is left off, because that stops
on instructions that the kernels have.
"""

import json
import shutil
import subprocess

import pytest

from tests import support

# LLVM narrows a switch to as few bits as it needs, and Oclgrind 21.10 then compares all of them.
OPAQUE_SWITCH = "-Dswitch(x)=switch(rotate((int)(x),0))"

# All of selftest would take many minutes. Of the families that are slowest, these cases are run.
SHARES = {
    "chains": slice(None, None, 3),  # Each compiles a kernel from the same parts.
    "fusions": slice(0),  # These two have no kernels of their own.
    "layers": slice(0),
}


@pytest.fixture(scope="module", autouse=True)
def needs_oclgrind():
    support.require(shutil.which("oclgrind"), "Oclgrind is not installed")


@pytest.fixture(scope="module")
def cases():
    """For each family, the names of each case's variants."""
    command = [support.COMMAND, "selftest", "--device", "reference", "--once", "--verbose"]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    families = {}
    for name in (line.split()[0] for line in listing.splitlines()):
        family, case, _ = name.split(".")
        families.setdefault(family, {}).setdefault(case, []).append(name)
    return {family: list(members.values()) for family, members in families.items()}


def simulate(names, log, *definitions):
    """Return selftest's report and Oclgrind's."""
    checks = ["--check-api", "--data-races", "--max-errors", "10", "--log", log]
    device = ["--num-threads", "1", "--compute-units", "4"]
    options = ["--build-options", " ".join([OPAQUE_SWITCH, *definitions])]
    selftest = ["selftest", "--device", "opencl", "--device-option", "isolate=on", "--once"]
    command = ["oclgrind", *checks, *device, *options, support.COMMAND, *selftest, "--json", *names]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.stdout, done.stderr
    return json.loads(done.stdout), log.read_text()


def test_nothing_is_reported(cases, tmp_path):
    # A case's first variant is mostly float32 and its last float16, so they take turns.
    names = [
        variants[-(turn % 2)]
        for family, members in cases.items()
        for turn, variants in enumerate(members[SHARES.get(family, slice(None))])
    ]
    report, log = simulate(names, tmp_path / "log")
    assert log == ""
    assert report["failures"] == []
    assert report["passed"] > 100


@pytest.mark.parametrize(
    ("name", "fault", "finding"),
    [
        ("normalize.4.1", "-Dbarrier(flags)=", "data race at local memory"),
        ("pool.7.12", "-Dvload_half(i,p)=vload_half(i+1,p)", "Invalid read of size 2"),  # By one.
    ],
)
def test_a_planted_fault_is_reported(name, fault, finding, tmp_path):
    _, log = simulate([name], tmp_path / "log", fault)
    assert finding in log
