"""RNN, GRU and LSTM, against ONNX Runtime and between the back ends."""

import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lanner
from tests import support
from tests.ops.layers import TOLERANCES, check, declarations, normal, one_node

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
FUNCTIONS = {"RNN": 1, "GRU": 2, "LSTM": 3}
X, W, R, BIAS, LENGTHS, INITIAL_H, INITIAL_C, PEEPHOLES = range(8)


def outputs_of(op):
    return 3 if op == "LSTM" else 2


def operands(op, steps=4, batch=3, features=5, units=6, directions=2):
    width, scale = GATES[op] * units, np.float32(max(units, 1) ** -0.5)
    inputs = [
        normal(steps, batch, features),
        normal(directions, width, features, seed=1) * scale,
        normal(directions, width, units, seed=2) * scale,
        normal(directions, 2 * width, seed=3),
        np.random.default_rng(steps).integers(0, steps + 1, batch, np.int32),
        normal(directions, batch, units, seed=4),
    ]
    if op == "LSTM":
        inputs += [normal(directions, batch, units, seed=5), normal(directions, 3 * units, seed=6)]
    return inputs


def one_layer(op, inputs, **options):
    """Like `one_node`, for up to eight inputs and with all outputs."""
    return one_node(op, inputs, **{"outputs": outputs_of(op), **options})


def onnx_runtime(op, inputs, **attributes):
    model, feeds = one_layer(op, inputs, hidden_size=inputs[R].shape[2], **attributes)
    session = onnxruntime.InferenceSession(model.SerializeToString(), None, support.PROVIDERS[:1])
    return session.run(None, feeds)


def with_batch_first(inputs, outputs):
    inputs = [
        each.swapaxes(0, 1).copy() if each is not None and i in (X, INITIAL_H, INITIAL_C) else each
        for i, each in enumerate(inputs)
    ]
    return inputs, [np.moveaxis(each, -2, 0) for each in outputs]


@given(st.data(), st.sampled_from(list(GATES)), declarations, st.booleans(), st.booleans())
def test_layers_agree_with_onnx_runtime(data, op, declared, batch_first, feeds_weights):
    direction = data.draw(st.sampled_from(["bidirectional", "forward", "reverse"]))
    sizes = [data.draw(st.sampled_from([3, 1, 9, 17])) for _ in range(4)]
    inputs = operands(op, *sizes, directions=1 + (direction == "bidirectional"))
    inputs[BIAS:] = [data.draw(st.sampled_from([each, None])) for each in inputs[BIAS:]]
    attributes = {"direction": direction}
    if data.draw(st.booleans()):
        attributes["clip"] = 0.7
    if op != "RNN":
        name = "input_forget" if op == "LSTM" else "linear_before_reset"
        attributes[name] = data.draw(st.integers(0, 1))
    expected = onnx_runtime(op, inputs, **attributes)
    if batch_first:
        inputs, expected = with_batch_first(inputs, expected)
    options = {"declared": declared, "fed": 8 if feeds_weights else 1, "layout": int(batch_first)}
    check(op, inputs, *expected, **options, **attributes)


@pytest.mark.parametrize(
    ("names", "alphas", "betas"),
    [
        (["HardSigmoid", "LeakyRelu", "Elu"], [0.3, 0.1, 0.8], [0.4]),
        (["hardsigmoid", "relu", "leakyrelu"], None, None),
        (["Softsign", "ScaledTanh", "Affine"], [0.9, 0.5], [1.5, -0.2]),
        (["Sigmoid", "ThresholdedRelu", "Softplus"], [0.25], None),
    ],
)
def test_alphas_and_betas_go_to_the_functions_that_take_them(names, alphas, betas):
    inputs = operands("LSTM")
    attributes = {
        "direction": "bidirectional",
        "activations": ["Sigmoid", "Tanh", "Tanh", *names],
        "activation_alpha": alphas,
        "activation_beta": betas,
    }
    check("LSTM", inputs, *onnx_runtime("LSTM", inputs, **attributes), **attributes)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("opset", [7, 22])
def test_every_type_is_rounded_once(dtype, opset):
    x, w, r = (each.astype(dtype) for each in operands("RNN", directions=1)[:BIAS])
    h, y = np.zeros((3, 6)), []
    for row in x.astype(float):
        h = np.tanh(row @ w[0].T.astype(float) + h @ r[0].T.astype(float))
        y.append(h[None].astype(dtype))
    options = {"opset": opset, "activations": ["Tanh", "Tanh"], "tolerance": TOLERANCES[dtype]}
    check("RNN", [x, w, r], np.stack(y), y[-1], **options)


@pytest.mark.parametrize("provider", support.PROVIDERS)
@pytest.mark.parametrize("kept", range(3))
def test_any_output_may_be_the_only_one(provider, kept):
    inputs = operands("LSTM", directions=1)
    model, feeds = one_layer("LSTM", inputs)
    for index in sorted({0, 1, 2} - {kept}, reverse=True):
        model.graph.node[0].output[index] = ""
        del model.graph.output[index]
    (actual,) = support.session(model, provider).run(None, feeds)
    support.assert_close(actual, onnx_runtime("LSTM", inputs)[kept])


@pytest.mark.parametrize("op", GATES)
@pytest.mark.parametrize("empty", ["steps", "batch", "units"])
def test_empty_sizes_leave_zeros(op, empty):
    sizes = {"steps": 4, "batch": 3, "units": 6, empty: 0}
    state = np.zeros((2, sizes["batch"], sizes["units"]), np.float32)
    y = np.zeros((sizes["steps"], *state.shape), np.float32)
    expected = [y, state, state][: outputs_of(op)]
    check(op, operands(op, **sizes), *expected, direction="bidirectional")


def test_a_layer_without_features_runs_on_its_state():
    inputs = operands("GRU", features=1, directions=1)
    expected = onnx_runtime("GRU", [0 * inputs[X], *inputs[W:]])
    check("GRU", [inputs[X][..., :0], inputs[W][..., :0], *inputs[R:]], *expected)


@pytest.mark.parametrize("op", GATES)
@pytest.mark.parametrize(("batch", "directions"), [(1, 1), (1, 2), (3, 2), (13, 1), (19, 2)])
def test_wide_layers_do_not_depend_on_the_threads(op, batch, directions):
    inputs = operands(op, 5, batch, 33, 300, directions)
    direction = "bidirectional" if directions == 2 else "reverse"
    model, feeds = one_layer(op, inputs, direction=direction)
    alone = support.session(model, threads=1)
    assert support.steps(alone, feeds)[0]["kernel"].startswith("recurrent")
    results = alone.run(None, feeds)
    for actual, expected in zip(
        results, onnx_runtime(op, inputs, direction=direction), strict=True
    ):
        support.assert_close(actual, expected)
    for threads in (2, 3, 8):
        shared = support.session(model, threads=threads).run(None, feeds)
        for actual, expected in zip(shared, results, strict=True):
            np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("provider", support.PROVIDERS)
def test_a_nan_stays_in_its_own_sequence(provider):
    inputs = operands("LSTM", directions=1)[:LENGTHS]
    expected = onnx_runtime("LSTM", inputs)[0]
    inputs[X][2, 1, 0] = expected[2:, :, 1] = np.nan
    model, feeds = one_layer("LSTM", inputs)
    support.assert_close(support.session(model, provider).run(None, feeds)[0], expected)


@pytest.mark.parametrize("provider", support.PROVIDERS)
@pytest.mark.parametrize("length", [-1, 5])
def test_a_length_out_of_range_is_refused(provider, length):
    inputs = operands("GRU", directions=1)
    inputs[LENGTHS][1] = length
    model, feeds = one_layer("GRU", inputs)
    with pytest.raises(lanner.InvalidArgument, match=f"sequence_lens holds {length} for item 1"):
        support.session(model, provider).run(None, feeds)


@pytest.mark.parametrize("index", range(1, 8))
def test_a_misshapen_operand_is_refused(index):
    inputs = operands("LSTM", directions=1)
    inputs[index] = inputs[index][..., 1:]
    with pytest.raises(lanner.InvalidGraph, match=r"has the shape \[.*\], but must be \["):
        support.session(one_layer("LSTM", inputs, hidden_size=6)[0])


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"activations": ["Sigmoid"]}, "activations has 1 names, but needs 2"),
        ({"activations": ["Sigmoid", "Swish"]}, 'names "Swish"'),
        ({"layout": 2}, "layout is 2"),
        ({"clip": -1.0}, "clip is -1"),
        ({"hidden_size": -6}, "hidden_size is -6"),
        ({"hidden_size": 2**62}, "W has the shape"),
    ],
)
def test_a_bad_attribute_is_refused(attributes, message):
    with pytest.raises(lanner.InvalidGraph, match=message):
        support.session(one_layer("GRU", operands("GRU", directions=1), **attributes)[0])
