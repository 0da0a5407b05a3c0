"""Empty tensors, scalars, broadcasting, and arithmetic at its extremes."""

import numpy as np

from tests import support
from tests.faults.formulas import Sampler, f32, softmax
from tests.ops.tensors import i64


def test_reductions_over_nothing(check):
    """A reduction or product over an empty axis is refused or does not yield its identity."""
    model = support.build(
        """
        (float[2,K] a, float[K,3] b) => (float[2,1] total, float[2] largest, float[2,3] product) {
            total = ReduceSum(a, axes)
            largest = ReduceMax<keepdims=0>(a, axes)
            product = MatMul(a, b)
        }
        """,
        axes=i64([1]),
    )
    rng = Sampler()
    runs = []
    for inner in (4, 0):  # The first run leaves non-zero values in any buffer that is reused.
        a, b = rng.normal(2, inner), rng.normal(inner, 3)
        expected = [a.sum(axis=1, keepdims=True), a.max(axis=1, initial=-np.inf), a @ b]
        runs.append(({"a": a, "b": b}, expected))
    check(model, runs)


def test_scalars_and_negative_indices(check):
    """Rank 0 is confused with shape [1], or a negative Gather index is not wrapped."""
    x = Sampler().normal(3, 4)
    model = support.build(
        """
        (float[3,4] x, int64 index) => (float[3] column, float item, float[1] raised) {
            column = Gather<axis=1>(x, index)
            item = Gather(column, index)
            raised = Mul(item, one)
        }
        """,
        one=f32([1]),
    )
    runs = [
        ({"x": x, "index": i64(index)}, [x[:, index], f32(x[index, index]), f32([x[index, index]])])
        for index in (1, -1, -3)
    ]
    check(model, runs)


def test_broadcasting_in_every_direction(check):
    """Binary operators align shapes on the wrong axis, or swap their operands to broadcast."""
    rng = Sampler()
    model = support.build(
        """
        (float[?,?,?] a, float[?,?] b) => (float[?,?,?] difference, float[?,?,?] quotient) {
            difference = Sub(a, b)
            quotient = Div(b, a)
        }
        """
    )
    shapes = [
        ((3, 3, 3), (1, 3)),
        ((3, 3, 3), (3, 1)),
        ((2, 1, 9), (5, 1)),
        ((2, 5, 1), (1, 17)),
        ((1, 1, 1), (4, 9)),
        ((2, 4, 9), (1, 1)),
        ((2, 1, 3), (0, 1)),
    ]
    pairs = [(rng.positive(*left), rng.normal(*right)) for left, right in shapes]
    check(model, [({"a": a, "b": b}, [a - b, b / a]) for a, b in pairs])


def test_integer_division_and_modulo(check):
    """Integer Div floors, Mod takes the dividend's sign, or either goes through floating point."""
    a = i64([7, -7, 7, -7, -6, 2**24 + 1, 2**53 + 1, -(2**62) - 1])
    b = i64([2, 2, -2, -2, 3, 11, 1, 10])
    model = support.build(
        """
        (int64[8] a, int64[8] b) => (int64[8] quotient, int64[8] remainder, int64[8] quarter) {
            quotient = Div(a, b)
            remainder = Mod(a, b)
            quarter = Div(a, four)
        }
        """,
        four=i64(4),
    )
    quotient = np.sign(a) * np.sign(b) * (np.abs(a) // np.abs(b))
    quarter = np.sign(a) * (np.abs(a) // 4)
    check(model, [({"a": a, "b": b}, [quotient, a % b, quarter])])


def test_log_sum_exp_at_the_extremes(check):
    """ReduceLogSumExp overflows on large values or turns minus infinity into NaN."""
    model = support.build(
        """
        (float[3] x) => (float y) {
            y = ReduceLogSumExp<keepdims=0>(x)
        }
        """
    )
    rows = f32([[120, 119, 60], [-150, -151, -300], [-np.inf, 2, -np.inf], [-np.inf] * 3])
    check(model, [({"x": x}, [f32(np.logaddexp.reduce(x))]) for x in rows])


def test_fully_masked_attention_row(check):
    """Attention lets NaN out of a fully masked row, or treats a finite mask as an infinite one."""
    rng = Sampler()
    q, k, v = (rng.normal(1, 2, 3, 4) for _ in range(3))
    model = support.build(
        """
        (float[1,2,3,4] q, float[1,2,3,4] k, float[1,2,3,4] v, float[1,1,3,3] mask)
            => (float[1,2,3,4] y) {
            keys = Transpose<perm=[0,1,3,2]>(k)
            scores = MatMul(q, keys)
            scaled = Mul(scores, half)
            masked = Add(scaled, mask)
            weights = Softmax<axis=-1>(masked)
            undefined = IsNaN(weights)
            guarded = Where(undefined, zero, weights)
            y = MatMul(guarded, v)
        }
        """,
        half=f32(0.5),
        zero=f32(0),
    )
    visible = np.array([[[[0, 0, 0], [0, 1, 0], [0, 1, 1]]]], bool)
    runs = []
    # The first row becomes zeros under the infinite mask and a plain mean under the finite one.
    for penalty in (-np.inf, np.finfo(np.float32).min):
        mask = f32(np.where(visible, 0, penalty))
        with np.errstate(invalid="ignore"):
            weights = softmax(q @ k.swapaxes(2, 3) * 0.5 + mask)
        runs.append(({"q": q, "k": k, "v": v, "mask": mask}, [np.nan_to_num(weights) @ v]))
    check(model, runs)


def test_layer_norm_with_large_mean(check):
    """LayerNormalization takes the variance as E[x^2] - E[x]^2 and loses it to cancellation."""
    rng = Sampler()
    x = rng.normal(3, 32) + f32([[0], [3000], [-10000]])
    model = support.build(
        """
        (float[3,32] x) => (float[3,32] y) {
            y = LayerNormalization(x, scale)
        }
        """,
        scale=np.ones(32, np.float32),
    )
    wide = x.astype(np.float64)
    y = (wide - wide.mean(axis=1, keepdims=True)) / np.sqrt(wide.var(axis=1, keepdims=True) + 1e-5)
    # The tolerance allows for a mean that is summed in float32.
    check(model, [({"x": x}, [f32(y)])], rtol=1e-2, atol=1e-2)


def test_float16_mean_overflows_its_sum(check):
    """A float16 mean is accumulated in float16, where the sum overflows but the mean would not."""
    x = (Sampler().positive(1, 2, 16, 16) * 400).astype(np.float16)
    model = support.build(
        """
        (float16[1,2,16,16] x) => (float16[1,2,1,1] pooled, float16[1,2,1,1] reduced) {
            pooled = GlobalAveragePool(x)
            reduced = ReduceMean(x, axes)
        }
        """,
        axes=i64([2, 3]),
    )
    mean = x.mean(axis=(2, 3), keepdims=True, dtype=np.float64).astype(np.float16)
    check(model, [({"x": x}, [mean, mean])], rtol=2e-3, atol=0)


def test_u8s8_products_saturate(check):
    """Pairs of uint8 by int8 products are summed in 16 bits and saturate."""
    generator = np.random.default_rng(0)
    a = generator.integers(200, 256, (5, 32), dtype=np.uint8)
    b = generator.integers(100, 128, (32, 17), dtype=np.int8)
    b[:, ::2] = -b[:, ::2] - 1
    model = support.build(
        """
        (uint8[M,32] a) => (int32[M,17] y) {
            y = MatMulInteger(a, b, a_zero_point)
        }
        """,
        b=b,
        a_zero_point=np.array(3, np.uint8),
    )
    y = (a.astype(np.int32) - 3) @ b.astype(np.int32)
    check(model, [({"a": a}, [y]), ({"a": a[:1]}, [y[:1]])])
