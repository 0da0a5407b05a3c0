"""Real programs give on Lanner, with no ONNX Runtime installed, what they give on that."""

import numpy as np
import pytest

from bench.agreement import TRAINED_TOLERANCE
from bench.programs import LIGHT, PROGRAMS, error_between, run_program


def marked(name):
    return pytest.param(
        name, marks=pytest.mark.slow if PROGRAMS[name] is LIGHT else pytest.mark.heavy
    )


@pytest.mark.parametrize("name", [marked(name) for name in PROGRAMS])
def test_a_program_gives_the_same(name):
    ours, theirs = (run_program(name, engine) for engine in ("lanner", "onnxruntime"))
    assert all(np.size(each) for each in theirs["results"].values())
    assert error_between(ours, theirs) <= TRAINED_TOLERANCE
