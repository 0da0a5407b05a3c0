"""The tuned kernels of the lesser operators against the reference ones, on awkward shapes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import helper

from tests import support
from tests.ops.layers import normal, one_node

# Around the lengths at which a kernel changes its ways.
shapes = st.lists(st.sampled_from([1, 2, 3, 7, 9]), max_size=3).flatmap(
    lambda outer: st.sampled_from([1, 2, 17, 33, 530]).flatmap(
        lambda n: st.permutations([*outer, n])
    )
)
dtypes = st.sampled_from([np.float32, np.int64, np.bool_, np.float16, np.int32, np.float64])


def ints(*values):
    return np.array(values, np.int64)


def sample(shape, dtype, seed=0):
    values = np.round(3 * normal(*shape, seed=seed))
    return np.asarray(values > 0 if dtype == np.bool_ else values.astype(np.int64)).astype(dtype)


def agree(op, inputs, tolerance=0, tuned=True, **options):
    """Require a tuned kernel to give the reference's result, and the same on any threads."""
    model, feeds = one_node(op, inputs, declared="free", **options)
    (expected,) = support.session(model, "ReferenceExecutionProvider", "none").run(None, feeds)
    alone, shared = (support.session(model, optimize="none", threads=n) for n in (1, 3))
    (actual,) = alone.run(None, feeds)
    support.assert_close(actual, expected, tolerance)
    np.testing.assert_array_equal(shared.run(None, feeds)[0], actual)
    assert not tuned or all(step["kernel"] != "reference" for step in support.steps(alone, feeds))


def stretched(data, shape):
    """A shape that broadcasts to the given one."""
    sizes = [data.draw(st.sampled_from([size, size, 1])) for size in shape]
    return sizes[data.draw(st.integers(0, len(shape))) :]


COMPARISONS = ["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"]


@pytest.mark.parametrize(
    ("op", "dtype"),
    [(op, dtype) for op in COMPARISONS for dtype in (np.float32, np.int32, np.int64)]
    + [(op, t) for op in ["Add", "Sub", "Mul", "Min", "Max"] for t in (np.int32, np.int64)]
    + [(op, np.bool_) for op in ["And", "Or", "Xor", "Equal"]],
)
def test_two_operands(op, dtype):
    for first, second in [((3, 1030), (3, 1)), ((), (37,)), ((5, 1, 3), (70, 3))]:
        a, b = sample(first, dtype), sample(second, dtype, seed=1)
        if dtype != np.bool_:
            b.flat[1] = np.nan if dtype == np.float32 else np.iinfo(dtype).min
        agree(op, [a, b], fed=2)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("op", ["Div", "Mod"])
def test_division_by_constants(op, dtype):
    x = 5 * sample([20, 3], dtype)
    x[0] = np.iinfo(dtype).min
    agree(op, [x, np.array([1, 7, 4], dtype)])
    agree(op, [x, np.array([-1, 7, -4], dtype)], tuned=False)


@settings(max_examples=40)
@given(shapes, dtypes, st.data())
def test_where(shape, dtype, data):
    choices = [sample(stretched(data, shape), dtype, seed) for seed in (1, 2)]
    agree("Where", [sample(stretched(data, shape), np.bool_), *choices], fed=3)


def test_a_loop_reads_a_view():
    text = "(float[600,5] x, float[5,600] z) => (y) { t = Transpose(x)  y = Less(t, z) }"
    x, z = normal(600, 5), normal(5, 600)
    (y,) = support.session(support.build(text)).run(None, {"x": x, "z": z})
    support.assert_close(y, z > x.T)


CASTS = [np.float32, np.bool_, np.uint8, np.int32, np.int64]


@pytest.mark.parametrize("target", CASTS)
@pytest.mark.parametrize("source", CASTS)
def test_cast(source, target):
    x = sample([45], source)
    if source == np.float32:
        x[:8] = [np.nan, np.inf, -np.inf, 3e9, -1e30, -0.5, 300.7, -0.0]
    elif source == np.int64:
        x[:3] = [2**63 - 1, -(2**40) - 1, 2**32]
    agree("Cast", [x], to=helper.np_dtype_to_tensor_dtype(np.dtype(target)))


@pytest.mark.parametrize(
    "op",
    [
        "Sin",
        "Cos",
        "Tan",
        "Atan",
        "Softplus",
        "Softsign",
        "Selu",
        "Sign",
        "Mish",
        "Round",
        "Floor",
        "Ceil",
        "IsNaN",
    ],
)
def test_one_operand(op):
    agree(op, [np.float32([0.5, -2.5, np.nan, *(9 * normal(40))])], 1e-6)


@pytest.mark.parametrize("exponent", [0.5, -1.5, 4, 0])
def test_a_power(exponent):
    agree("Pow", [normal(3, 21), np.float32(exponent)], 1e-6)


@settings(max_examples=120)
@given(shapes, dtypes, st.sampled_from(["constant", "reflect", "edge", "wrap"]), st.data())
def test_pad(shape, dtype, mode, data):
    amounts = [st.integers(-((size - 1) // 2), 7) for size in shape]
    pads = ints(*(data.draw(amount) for amount in 2 * amounts))
    agree("Pad", [sample(shape, dtype), pads, np.ones((), dtype)], mode=mode)


@pytest.mark.parametrize(("shape", "pads"), [((2, 0), [0, 1, 1, 2]), ((2, 3), [0, -4, 0, 5])])
def test_a_pad_that_keeps_nothing(shape, pads):
    agree("Pad", [normal(*shape), ints(*pads), np.float32(3)])


@settings(max_examples=30)
@given(shapes, dtypes, st.data())
def test_tile(shape, dtype, data):
    agree("Tile", [sample(shape, dtype), ints(*(data.draw(st.integers(1, 5)) for _ in shape))])


@settings(max_examples=60)
@given(shapes, dtypes, st.sampled_from([np.int32, np.int64]), st.data())
def test_indices_along_an_axis(shape, dtype, index_type, data):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    x, rng = sample(shape, dtype), np.random.default_rng(0)
    listed = rng.integers(-shape[axis], shape[axis], data.draw(st.sampled_from([(), (5,), (2, 9)])))
    agree("Gather", [x, np.asarray(listed, index_type)], fed=2, axis=axis)

    part = [data.draw(st.sampled_from([size, (size + 1) // 2])) for size in shape]
    indices = rng.integers(-shape[axis], shape[axis], part, index_type)
    agree("GatherElements", [x, indices], fed=2, axis=axis)
    agree("ScatterElements", [x, indices, sample(part, dtype, 1)], fed=3, axis=axis)


@settings(max_examples=60)
@given(shapes, dtypes, st.data())
def test_tuples_of_indices(shape, dtype, data):
    batch = data.draw(st.integers(0, len(shape) - 1))
    end = data.draw(st.integers(batch + 1, len(shape)))
    x, sizes = sample(shape, dtype), ints(*shape[batch:end])
    indices = np.random.default_rng(0).integers(-sizes, sizes, [*shape[:batch], 11, len(sizes)])
    agree("GatherND", [x, indices], fed=2, batch_dims=batch)
    if batch == 0:
        agree("ScatterND", [x, indices, sample([11, *shape[end:]], dtype, 1)], fed=3)


@settings(max_examples=100)
@given(
    shapes,
    st.sampled_from(["nearest", "linear", "cubic"]),
    st.sampled_from(["half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel"]),
    st.booleans(),
    st.data(),
)
def test_resize(shape, mode, transformation, antialias, data):
    sizes = [data.draw(st.sampled_from([size, size, 2 * size, 1, 5])) for size in shape]
    x = sample(shape, data.draw(dtypes)) if mode == "nearest" else normal(*shape)
    options = {"mode": mode, "coordinate_transformation_mode": transformation}
    options["antialias"] = int(antialias and mode != "nearest")
    agree("Resize", [x, None, None, ints(*sizes)], 1e-5, sizes != shape, **options)


@settings(max_examples=50)
@given(shapes, st.sampled_from([np.float32, np.int32, np.int64]), st.data())
def test_scans(shape, dtype, data):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    first, second = (data.draw(st.integers(0, 1)) for _ in range(2))
    agree("CumSum", [sample(shape, dtype), ints(axis)[0]], exclusive=first, reverse=second)
    x = sample(shape, np.float32)
    x.flat[3::41] = np.nan
    agree("ArgMax" if first else "ArgMin", [x], axis=axis, select_last_index=second)


@pytest.mark.parametrize("bounds", [np.float32([0.3, 70, 0.7]), ints(2**40, 2**40 - 900, -7)])
def test_range(bounds):
    agree("Range", [np.asarray(bound) for bound in bounds], fed=3)


@settings(max_examples=30)
@given(shapes, st.integers(1, 3), st.integers(1, 6))
def test_norms_of_channels(shape, members, size):
    channels = shape[0] * members
    x = normal(2, channels, *shape[1:], 3)
    scale, bias = normal(channels), normal(channels, seed=1)
    agree("InstanceNormalization", [x, scale, bias], 1e-5)
    agree("GroupNormalization", [x, scale, bias], 1e-5, num_groups=shape[0])
    agree("LRN", [x], 1e-5, size=size, alpha=0.5)


@pytest.mark.parametrize("shape", [(2, 1000, 18), (1, 7, 5, 300), (3, 2, 3, 4, 6), (1, 9000, 2)])
@pytest.mark.parametrize("norm", ["InstanceNormalization", "GroupNormalization<num_groups=2>"])
def test_a_norm_with_its_channels_last_and_a_large_mean(norm, shape):
    rank, channels = len(shape), shape[-1]
    text = f"""(float{list(shape)} x) => (y) {{
        first = Transpose<perm={[0, rank - 1, *range(1, rank - 1)]}>(x)
        normed = {norm}(first, scale, bias)  bent = Relu(normed)
        y = Transpose<perm={[0, *range(2, rank), 1]}>(bent)
    }}"""
    model = support.build(text, scale=normal(channels), bias=normal(channels, seed=1))
    feeds = {"x": normal(*shape) + np.float32(1e4)}
    (expected,) = support.session(model, "ReferenceExecutionProvider", "none").run(None, feeds)
    for provider in support.PROVIDERS:
        session = support.session(model, provider)
        support.assert_close(session.run(None, feeds)[0], expected)
        assert [step["operator"] for step in support.steps(session, feeds)] == [
            "lanner.GroupNormalization"
        ]


def test_element_wise_nodes_of_unknown_rank_are_tuned():
    model = support.build(
        "(int64[] x) => (y) { less = Less(x, two) y = Where(less, x, two) }", two=2
    )
    session, feeds = support.session(model), {"x": ints(1, 5, -3)}
    support.assert_close(session.run(None, feeds)[0], ints(1, 2, -3))
    assert [step["kernel"] for step in support.steps(session, feeds)] == ["loop", "loop"]
