"""Tests that a convolutional network keeps one layout, whatever lies between its convolutions."""

import pytest

from tests.passes.rewriting import left

X = "float[n,4,4,4] x"  # Equal sizes, so that a wrong axis changes no shape.
FIRST = "a = Conv<pads=[1,1,1,1]>(x, $(4,4,3,3))"


def between(body, channels=4, inputs=X, **arguments):
    """What is left of the nodes that lead from one convolution's `a` to the next one's `b`."""
    operators = left(inputs, f"{FIRST} {body} y = Conv(b, $(2,{channels},1,1))", **arguments)
    start, end = "Transpose lanner.Conv ", "lanner.Conv Transpose"
    assert operators.startswith(start)
    assert operators.endswith(end)
    return operators.removeprefix(start).removesuffix(end).strip()


@pytest.mark.parametrize(
    ("body", "channels", "expected"),
    [
        ("b = Abs(a)", 4, "Abs"),
        ("b = PRelu(a, $(4,1,1))", 4, "PRelu"),
        ("b = Sub($(4), a)", 4, "Sub"),
        ("b = Max(a, $(4,4), $0)", 4, "Max"),
        ("b = Mul(a, x)", 4, "Mul"),
        ("m = Greater(a, $0) b = Where(m, a, $(4,1))", 4, "Greater Where"),
        ("b = Concat<axis=1>(a, x)", 8, "Concat"),
        ("b = Concat<axis=-1>(a, a)", 4, "Concat"),
        ("p, q = Split<axis=1, num_outputs=2>(a) b = Mul(p, q)", 2, "Split Mul"),
        ("p, b = Split<axis=2, num_outputs=2>(a)", 4, "Split"),
        ("b = Slice(a, $[1,3], $[4,0], $[1,-1], $[1,-1])", 3, "Slice"),
        ("b = Slice(a, $[0,1,2], $[9,3,4])", 2, "Slice"),
        ("b = Pad(a, $[0,1,2,0,0,0,1,3], $2)", 5, "Pad"),
        ('b = Pad<mode="edge">(a, $[1,2], "", $[2])', 4, "Pad"),
        ('b = Resize<mode="linear", axes=[3,2]>(a, "", "", $[7,5])', 4, "Resize"),
        ('s = Cast<to=1>($[1,1,2,3]) b = Resize(a, "", s)', 4, "Resize"),
        ("b = Softmax<axis=1>(a)", 4, "Softmax"),
        ("b = InstanceNormalization(a, $(4), $(4))", 4, "lanner.GroupNormalization"),
        (
            "g = GroupNormalization<num_groups=2>(a, $(4), $(4)) b = Tanh(g)",
            4,
            "lanner.GroupNormalization",
        ),
        ("b = ConvTranspose<strides=[2,1]>(a, $(4,3,2,3))", 3, "lanner.ConvTranspose"),
        ("b = ReduceMax(a, $[1])", 1, "ReduceMax"),
        ("b = MaxPool<kernel_shape=[2,3]>(a)", 4, "lanner.MaxPool"),
        ("b = AveragePool<kernel_shape=[3,2], pads=[1,0,0,1]>(a)", 4, "lanner.AveragePool"),
        ("g = GlobalAveragePool(a) s = Sigmoid(g) b = Mul(a, s)", 4, "ReduceMean Sigmoid Mul"),
    ],
)
def test_no_transpose_is_left_round(body, channels, expected):
    assert between(body, channels) == expected


@pytest.mark.parametrize(
    ("body", "operator"),
    [
        ("b = Softmax(a)", "Softmax"),
        ("b = LayerNormalization(a, $(4))", "LayerNormalization"),
        ("b = LRN<size=3>(a)", "LRN"),
        ("b = MatMul(a, $(4,4))", "lanner.MatMul"),
    ],
)
def test_an_operator_that_needs_its_layout_keeps_it(body, operator):
    assert between(body) == f"Transpose {operator} Transpose"


def test_a_fed_operand_of_lower_rank_is_laid_out():
    operators = between("b = Mul(a, z)", inputs=f"{X}, float[4,1,4] z")
    assert operators == "Unsqueeze Transpose Mul"


def test_a_norm_over_the_channels_is_recognised():
    body = """
        m = ReduceMean(a, $[1])  c = Sub(a, m)  s = Pow(c, $2)  v = ReduceMean(s, $[1])
        e = Add(v, $0.1)  d = Sqrt(e)  q = Div(c, d)  g = Mul($(4,1,1), q)  b = Add(g, $(4,1,1))
    """
    assert between(body) == "LayerNormalization"


@pytest.mark.parametrize(
    ("axes", "recognised"), [("$[2]", True), ("$[0,2]", False), ("$[1,2]", False)]
)
def test_a_norm_over_a_signal_of_any_length_keeps_the_layout(axes, recognised):
    body = f"""
        a = Conv(x, $(4,4,3))  m = ReduceMean(a, {axes})  c = Sub(a, m)  s = Mul(c, c)
        v = ReduceMean(s, {axes})  e = Add(v, $0.1)  d = Sqrt(e)  b = Div(c, d)
        y = Conv(b, $(2,4,1))
    """
    operators = left("float[n,4,t] x", body, sizes={"t": 11}).split()
    assert ("lanner.GroupNormalization" in operators) == recognised
    assert operators.count("Transpose") == 2


def test_a_volume_keeps_one_layout():
    body = """
        a = Conv(x, $(4,4,1,1,1))  p = MaxPool<kernel_shape=[1,1,1]>(a)  s = Mul(p, a)
        y = ConvTranspose(s, $(4,2,2,2,2))
    """
    expected = "Transpose lanner.Conv lanner.MaxPool Mul lanner.ConvTranspose Transpose"
    assert left("float[2,4,4,4,4] x", body) == expected


def test_a_block_that_changes_layout_itself():
    body = """
        t = Transpose<perm=[0,2,3,1]>(a)  p = MatMul(t, $(4,4))  u = Transpose<perm=[0,3,1,2]>(p)
        s = Mul($(4,1,1), u)  b = Add(s, a)
    """
    assert between(body) == "lanner.MatMul"


def test_a_channel_shuffle_is_one_copy():
    body = """
        r = Reshape(a, $[0,2,2,4,4])  t = Transpose<perm=[0,2,1,3,4]>(r)  b = Reshape(t, $[0,4,4,4])
    """
    assert between(body) == "Reshape Transpose Reshape"


def test_a_channels_last_model_has_no_transposes():
    body = """
        t = Transpose<perm=[0,3,1,2]>(x)  c = Conv(t, $(4,4,3,3))  r = Abs(c)
        y = Transpose<perm=[0,2,3,1]>(r)
    """
    assert left(X, body) == "lanner.Conv Abs"


@pytest.mark.parametrize(
    ("tail", "expected"),
    [
        ("y = ReduceMean<keepdims=0>(a, $[2,3])", "ReduceMean"),
        ("y = ReduceSum<keepdims=0>(a, $[0])", "ReduceSum Transpose"),
        ("y = ReduceSum<keepdims=0>(a, $[2])", "ReduceSum Transpose"),
        ("y = ReduceSum<keepdims=0>(a)", "ReduceSum"),
        ("y = ReduceL1<noop_with_empty_axes=1>(a)", "Transpose ReduceL1"),
        ("g = GlobalMaxPool(a) y = Flatten(g)", "ReduceMax Reshape"),
        ("y = Flatten(a)", "Transpose Flatten"),
        ("r = Reshape(a, $[0,4,16]) y = Transpose<perm=[0,2,1]>(r)", "Reshape"),
        ("p, y = MaxPool<kernel_shape=[4,4]>(a)", "Transpose MaxPool"),
    ],
)
def test_the_end_of_a_network(tail, expected):
    assert left(X, f"{FIRST} {tail}") == f"Transpose lanner.Conv {expected}"


def test_one_spatial_axis():
    body = """
        a = Conv<pads=[1,1]>(x, $(4,4,3))  s = Add(a, x)  p = MaxPool<kernel_shape=[2]>(s)
        y = Transpose<perm=[0,2,1]>(p)
    """
    assert left("float[2,4,4] x", body) == "Transpose lanner.Conv lanner.MaxPool"


def test_tokens_are_not_drawn_into_another_layout():
    body = "t = Transpose<perm=[0,2,1]>(x) p = MatMul(z, $(4,4)) y = Add(t, p)"
    assert left("float[2,4,4] x, float[2,4,4] z", body) == "Transpose lanner.MatMul"
