"""Runs small models of the kinds that ONNX engines have computed wrongly or refused.

Each test's docstring names the fault that it would catch.
"""

import numpy as np
import pytest

from tests import support


@pytest.fixture(params=support.PROVIDERS)
def provider(request):
    return request.param


@pytest.fixture(params=["none", "basic", "all"])
def optimize(request):
    return request.param


@pytest.fixture
def check(provider, optimize):
    """Run a model on pairs of feeds and expected outputs, in order and in one session.

    Nothing is compared until the last run has ended, so a run that overwrites its inputs or the
    results of an earlier run fails too. The tolerances are for floats; other types must be equal.
    """

    def run(model, runs, rtol=1e-4, atol=1e-5):
        session = support.session(model, provider, optimize)
        sent = [{name: value.copy() for name, value in feeds.items()} for feeds, _ in runs]
        results = [session.run(None, feeds) for feeds in sent]
        for index, (feeds, expected) in enumerate(runs):
            for name, value in feeds.items():
                assert sent[index][name].tobytes() == value.tobytes(), f"run {index} changed {name}"
            for port, actual, wanted in zip(
                model.graph.output, results[index], expected, strict=True
            ):
                place = f"run {index}, output {port.name}"
                assert isinstance(actual, np.ndarray), place
                assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape), place
                if wanted.dtype.kind == "f":
                    np.testing.assert_allclose(actual, wanted, rtol, atol, err_msg=place)
                else:
                    np.testing.assert_array_equal(actual, wanted, err_msg=place)

    return run
