"""The onnx package's backend tests, on both back ends and with constant operands."""

import onnx
import pytest

import lanner
from tests import support
from tests.ops import backend_cases, disputed_cases

CPU, REFERENCE = support.PROVIDERS


def _parameter(case):
    dispute = disputed_cases.find(case)
    marks = pytest.mark.xfail(reason=dispute.reason, raises=AssertionError) if dispute else ()
    return pytest.param(case, id=case.name, marks=marks)


def _small_cases(left_out_because=None):
    found = backend_cases.cases("node") + backend_cases.cases("simple")
    return [case for case in found if backend_cases.left_out(case) == left_out_because]


CASES = list(map(_parameter, _small_cases()))
DISPUTED_CASES = [case for case in _small_cases() if disputed_cases.find(case)]


def _check(case, provider, values=True):
    session = support.session(case.model_bytes, provider)
    names = [value.name for value in backend_cases.inputs_of(case.model)]
    for inputs, expected in backend_cases.data_sets(case):
        outputs = session.run(None, dict(zip(names, inputs, strict=True)))
        backend_cases.compare(case, outputs, expected, values)


def test_every_case_is_loaded():
    assert onnx.__version__ == "1.24.0"
    counts = {kind: len(backend_cases.cases(kind)) for kind in backend_cases.KINDS}
    assert counts == {"node": 2228, "simple": 23, "real": 9}


@pytest.mark.parametrize("provider", support.PROVIDERS)
@pytest.mark.parametrize("case", CASES)
def test_case(case, provider):
    _check(case, provider)


@pytest.mark.parametrize("case", CASES)
def test_case_with_constant_operands(case):
    for inputs, expected in backend_cases.data_sets(case):
        model, feeds = backend_cases.with_constant_operands(case, inputs)
        backend_cases.compare(case, support.session(model).run(None, feeds), expected)


@pytest.mark.parametrize("provider", support.PROVIDERS)
@pytest.mark.parametrize("case", _small_cases(backend_cases.RANDOM), ids=lambda case: case.name)
def test_random_draws_have_the_right_type_and_shape(case, provider):
    _check(case, provider, values=False)


@pytest.mark.parametrize("case", _small_cases(backend_cases.TRAINING), ids=lambda case: case.name)
def test_training_is_refused(case):
    with pytest.raises(lanner.NotImplemented, match=r"preview\.training|training mode"):
        _check(case, CPU)


@pytest.mark.parametrize("provider", [CPU, pytest.param(REFERENCE, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", list(map(_parameter, backend_cases.cases("real"))))
def test_network(case, provider):
    _check(case, provider)


@pytest.mark.parametrize("provider", support.PROVIDERS)
@pytest.mark.parametrize("case", DISPUTED_CASES, ids=lambda case: case.name)
def test_disputed_case_against_the_evaluator(case, provider):
    names = [value.name for value in backend_cases.inputs_of(case.model)]
    evaluator = disputed_cases.find(case).evaluator(case.model)
    for inputs, _ in backend_cases.data_sets(case):
        feeds = dict(zip(names, inputs, strict=True))
        outputs = support.session(case.model, provider).run(None, feeds)
        backend_cases.compare(case, outputs, evaluator.run(None, feeds))
