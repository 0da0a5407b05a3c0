"""The onnx package's backend tests on the device, for every case that it takes with no fallback."""

import enum
import fnmatch
from typing import NamedTuple

import onnx
import pytest

import lanner
from tests import support
from tests.ops import backend_cases, disputed_cases

# A GPU must take every case of these on float32 or float16, but for those in REFUSED.
_PROMISED = """
    MatMul Gemm Conv ConvTranspose MaxPool AveragePool LpPool GlobalAveragePool GlobalMaxPool
    BatchNormalization InstanceNormalization LayerNormalization RMSNormalization
    GroupNormalization LRN Softmax LogSoftmax Attention RotaryEmbedding
    ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceLogSum
    ReduceLogSumExp ReduceSumSquare ArgMax ArgMin
    Resize Pad Gather GatherElements GatherND Slice Concat Split Expand Transpose Tile Trilu
    Cast Where Add Sub Mul Div Pow Mod Min Max Sum Mean PRelu Clip
    Equal Less LessOrEqual Greater GreaterOrEqual And Or Xor Not IsInf IsNaN
    BitShift BitwiseAnd BitwiseOr BitwiseXor BitwiseNot
    Abs Neg Sign Ceil Floor Round Reciprocal Sqrt Exp Log Erf
    Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh
    Relu LeakyRelu ThresholdedRelu Elu Celu Selu Gelu Sigmoid HardSigmoid HardSwish Swish Mish
    Softplus Softsign Shrink
"""
PROMISED = set(_PROMISED.split())
REFUSED = {"test_batchnorm_*_training_mode": "it is for training"}

# A GPU may come to take more, but if it takes fewer, that must be seen.
LEAST_CLAIMED = 1429


class Share(enum.IntEnum):
    """What the device did of a case."""

    REFUSED = 0
    NOTHING_LEFT = 1  # After optimisation, as with a Sum of one input.
    COMPUTED = 2


class Outcome(NamedTuple):
    case: backend_cases.Case
    share: Share
    fault: str | None


def expected_of(case, feeds, stored):
    dispute = disputed_cases.find(case)
    return dispute.evaluator(case.model).run(None, feeds) if dispute else stored


def check(case, model, feeds, expected):
    """Return the device's share, and raise if the outputs are wrong."""
    try:
        session = support.session(model, support.DEVICE_PROVIDER, fallback=False)
    except lanner.NotImplemented as refusal:
        if "fallback to the CPU is forbidden" not in str(refusal):
            raise
        return Share.REFUSED
    backend_cases.compare(case, session.run(None, feeds), expected)
    devices = {step["device"] for step in support.steps(session, feeds)} - {"cpu"}
    return Share.COMPUTED if devices else Share.NOTHING_LEFT


def outcome_of(case):
    """Run a case as it is, and with constant operands, which other kernels take."""
    names = [value.name for value in backend_cases.inputs_of(case.model)]
    shares = [Share.REFUSED]
    try:
        for inputs, stored in backend_cases.data_sets(case):
            feeds = dict(zip(names, inputs, strict=True))
            expected = expected_of(case, feeds, stored)
            forms = (case.model_bytes, feeds), backend_cases.with_constant_operands(case, inputs)
            shares += [check(case, *form, expected) for form in forms]
    except (AssertionError, lanner.Fail) as error:
        if "this build of Lanner was made without" not in str(error):
            return Outcome(case, Share.REFUSED, f"{case.name}: {error}")
    return Outcome(case, max(shares), None)


@pytest.fixture(scope="module")
def outcomes():
    cases = backend_cases.cases("node") + backend_cases.cases("simple")
    return [outcome_of(case) for case in cases if not backend_cases.left_out(case)]


def sole_operator(case):
    nodes = case.model.graph.node
    return nodes[0].op_type if len(nodes) == 1 else None


def has_usual_types(case):
    graph, kinds = case.model.graph, onnx.TensorProto
    types = {port.type.tensor_type.elem_type for port in (*graph.input, *graph.output)}
    first = graph.input[0].type.tensor_type.elem_type
    floats = {kinds.FLOAT, kinds.FLOAT16}
    return first in floats and types <= {*floats, kinds.INT32, kinds.INT64, kinds.BOOL}


def test_every_claimed_case_passes(outcomes):
    faults = [outcome.fault for outcome in outcomes if outcome.fault]
    assert not faults, "\n".join(faults)
    assert sum(outcome.share is Share.COMPUTED for outcome in outcomes) >= LEAST_CLAIMED


def test_every_listed_or_promised_operator_has_a_passing_case(outcomes):
    listed = lanner._native.device_operators(lanner._native.device_find(support.DEVICE))
    standard = {name for name in listed if onnx.defs.has(name)}
    passing = {sole_operator(case) for case, share, _ in outcomes if share is Share.COMPUTED}
    assert {*standard, *PROMISED} - passing == set()


def test_no_case_of_a_promised_operator_is_left_to_the_cpu(outcomes):
    left = [
        case.name
        for case, share, _ in outcomes
        if share is Share.REFUSED and sole_operator(case) in PROMISED and has_usual_types(case)
    ]
    assert [name for name in left if not any(fnmatch.fnmatch(name, p) for p in REFUSED)] == []
