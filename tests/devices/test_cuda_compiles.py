"""NVIDIA's real compilers take every program of the GPU kernels. This needs no GPU."""

import os
import re
import subprocess

import pytest

from tests import support
from tests.devices import doubled

pytestmark = pytest.mark.slow

CAPABILITIES = (75, 80, 90)


def compile_with_nvrtc(capability, variants, text):
    words = [doubled.BUILD / "tests/try_nvrtc", str(capability), variants]
    result = subprocess.run(words, input=text.encode(), capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    assert result.stdout.startswith(b"\x7fELF")


@pytest.fixture(scope="module")
def nvcc():
    support.require(doubled.built_in_programs(), "the build has no PTX")
    cache = (doubled.BUILD / "CMakeCache.txt").read_text()
    return re.search("^LANNER_NVCC:.*=(.*)", cache, re.MULTILINE)[1]


@pytest.mark.parametrize("program", doubled.built_in_programs() or [None])
class TestEachProgram:
    def test_nvcc_compiles_it(self, program, nvcc):
        """The build has made the PTX. This is the half that is left to the driver.

        NVRTC's test runs the same assembler with its optimiser, which is most of its time.
        """
        targets = [f"-gencode=arch=compute_75,code=sm_{each}" for each in CAPABILITIES]
        ptx = doubled.BUILD / f"ptx/{program}.ptx"
        words = [nvcc, "-fatbin", "-Xptxas=-O0", *targets, ptx, "-o", os.devnull]
        result = subprocess.run(words, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr

    def test_nvrtc_compiles_it(self, program, nvcc):
        file, *variants = program.split(".")
        for capability in CAPABILITIES:
            compile_with_nvrtc(capability, " ".join(variants), f'#include "{file}.cl"')


def test_nvrtc_compiles_the_text_that_is_made_at_run_time(nvcc, tmp_path):
    """With PTX for the rest, that is all that the compiler's double is given."""
    result = doubled.lanner("selftest", "--device=cuda", DOUBLE_TEXTS=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    texts = [file.read_text() for file in sorted(tmp_path.iterdir())]
    assert texts
    for text in texts:
        for capability in CAPABILITIES:
            compile_with_nvrtc(capability, "", text.partition('#line 1 "program"\n')[2])
