"""Attention that is spelled out becomes one node for the CPU, with the same answers."""

import numpy as np
import pytest

from tests import support
from tests.passes.rewriting import build, left, seeded_feeds, steps_of

HEADS = "float[b,4,n,8] q, float[b,4,m,8] k, float[b,4,m,8] v"
BIASED = HEADS + ", float[c,1,n,m] bias"
SIZES = {"b": 2, "c": 2, "n": 5, "m": 7}

SCORES = "t = Transpose<perm=[0,1,3,2]>(k)  s = MatMul(q, t)  "
ADD = "masked = Add(s, bias)  "
FILL = "shown = Greater(bias, $-3)  masked = Where(shown, s, $-inf)  "
FILL_THEN_ADD = FILL.replace("masked", "f") + "masked = Add(f, bias)  "
WEIGH = "p = Softmax(masked)  y = MatMul(p, v)"
GUARDED = "p = Softmax(masked)  bad = IsNaN(p)  w = Where(bad, $0, p)  y = MatMul(w, v)"
PLAIN = "s = MatMul(q, k)  p = Softmax(s)  y = MatMul(p, v)"


def is_fused(inputs, body, outputs="y", **sizes):
    return "lanner.Attention" in left(inputs, body, outputs, sizes=SIZES | sizes)


@pytest.mark.parametrize(
    "body",
    [
        SCORES + "masked = Div(s, $2)  " + WEIGH,
        SCORES + ADD + WEIGH,
        SCORES + FILL + GUARDED,
        SCORES + FILL_THEN_ADD + GUARDED,
        SCORES + "a = Add(s, bias)  " + FILL.replace("s, $-inf", "a, $-1e30") + WEIGH,
        SCORES + "hidden = Less(bias, $0)  masked = Where(hidden, $-2, s)  " + WEIGH,
        SCORES + "h = Mul($0.5, s)  masked = Add(bias, h)  " + GUARDED,
        SCORES + "a = Add(s, $(4,1,1))  masked = Add(a, bias)  " + WEIGH,
    ],
)
@pytest.mark.parametrize("sizes", [{}, {"n": 1}, {"n": 50, "m": 301}])
def test_masks(body, sizes):
    assert is_fused(BIASED, body, **sizes)


@pytest.mark.parametrize("sizes", [{"b": 1, "c": 3}, {"b": 3, "c": 1}, {"m": 0}, {"n": 0}])
def test_operands_still_broadcast(sizes):
    assert is_fused(BIASED, SCORES + ADD + WEIGH, **sizes)


@pytest.mark.parametrize(
    "inputs",
    [
        "float[b,4,n,8] q, float[1,1,1,8] k, float[b,1,m,8] v, float[c,1,n,m] bias",
        HEADS + ", float[n,1] bias",
    ],
)
def test_keys_and_masks_broadcast(inputs):
    assert is_fused(inputs, SCORES + ADD + WEIGH, n=20)


def test_heads_merged_with_the_batch():
    inputs = "float[6,n,8] q, float[m,6,8] x, float[6,m,8] v"
    assert is_fused(inputs, "k = Transpose<perm=[1,2,0]>(x)  " + PLAIN)


@pytest.mark.parametrize("masking", [ADD, FILL, FILL_THEN_ADD])
@pytest.mark.parametrize("sizes", [{"b": 1, "c": 1}, {"c": 1}, {}])
def test_heads_that_part_from_the_batch_for_a_mask(masking, sizes):
    body = """xs = Shape(x)  n = Slice(xs, $[2], $[3])  b = Slice(xs, $[0], $[1])  h = Mul(b, $[4])
        flat = Concat<axis=0>(h, $[-1,8])  q = Reshape(x, flat)  k = Neg(q)  v = Abs(q)
        t = Transpose<perm=[0,2,1]>(k)  product = MatMul(q, t)
        apart = Concat<axis=0>(b, $[4], n, n)  s = Reshape(product, apart)  """
    body += masking.replace("masked", "wide")
    body += "back = Concat<axis=0>(h, n, n)  masked = Reshape(wide, back)  " + WEIGH
    assert is_fused("float[b,4,n,8] x, float[c,1,n,n] bias", body, **sizes)


@pytest.mark.parametrize(("back", "expected"), [("6,4,5,5", True), ("6,4,1,25", False)])
def test_shifted_windows(back, expected):
    keys = back.rsplit(",", 1)[1]
    inputs = f"float[6,4,5,8] q, float[6,4,5,8] k, float[6,4,{keys},8] v"
    body = f"""near = Add(s, $(1,4,5,5))  apart = Reshape(near, $[2,3,4,5,5])
        shifted = Add(apart, $(1,3,1,5,5))  masked = Reshape(shifted, $[{back}])  """
    assert is_fused(inputs, SCORES + body + WEIGH) == expected


@pytest.mark.parametrize(
    "parting",
    [
        "q, k, v = Split<axis=1, num_outputs=3>(heads)",
        "q = Slice(heads, $[0], $[4], $[1])  k = Slice(heads, $[4], $[8], $[1])"
        "  v = Slice(heads, $[8], $[12], $[1])",
        "parts = Reshape(x, $[0,0,3,4,8])  all = Transpose<perm=[2,0,3,1,4]>(parts)"
        + "".join(
            f"  {x}_at = Squeeze($[{i}])  {x} = Gather(all, {x}_at)" for i, x in enumerate("qkv")
        ),
    ],
    ids=["Split", "Slice", "Gather"],
)
def test_operands_from_one_product(parting):
    body = "wide = Reshape(x, $[0,0,12,8])  heads = Transpose<perm=[0,2,1,3]>(wide)  " + parting
    assert is_fused("float[b,n,96] x", f"{body}  {SCORES} masked = Div(s, $3)  {WEIGH}")


@pytest.mark.parametrize("past", [0, 9])
def test_past_keys_and_values(past):
    inputs = """float[b,4,n,8] q, float[b,4,n,8] new_k, float[b,4,n,8] new_v,
        float[b,4,p,8] old_k, float[b,4,p,8] old_v, float[b,1,n,m] bias"""
    body = "k = Concat<axis=2>(old_k, new_k)  v = Concat<axis=2>(old_v, new_v)  "
    assert is_fused(inputs, body + SCORES + ADD + WEIGH, "y, k, v", n=1, p=past, m=past + 1)


def test_einsums():
    inputs = "float[2,5,4,8] q, float[2,7,4,8] k, float[2,7,4,8] v, float[2,1,5,7] bias"
    body = 's = Einsum<equation="bnhd,bmhd->bhnm">(q, k)  ' + ADD
    body += 'p = Softmax(masked)  y = Einsum<equation="bhnm,bmhd->bnhd">(p, v)'
    assert is_fused(inputs, body)


@pytest.mark.parametrize(
    ("axis", "wide", "expected"),
    [(2, "2,2,3,7,8", "lanner.Attention"), (1, "2,3,2,7,8", "Expand")],
    ids=["neighbours share", "heads alternate"],
)
def test_heads_are_not_repeated(axis, wide, expected):
    inputs = "float[2,6,5,8] q, float[2,2,7,8] k2, float[2,2,7,8] v2, float[2,1,5,7] bias"
    body = "".join(
        f"{x}3 = Unsqueeze({x}2, $[{axis}])  {x}4 = Expand({x}3, $[{wide}])"
        f"  {x} = Reshape({x}4, $[2,6,7,8])  "
        for x in "kv"
    )
    body += SCORES + ADD + GUARDED + "  z = Transpose<perm=[0,2,1,3]>(y)"
    assert expected in left(inputs, body, "z").split()[:2]


@pytest.mark.parametrize("weigh", [WEIGH, GUARDED], ids=["plain", "guarded"])
@pytest.mark.parametrize("queries", [2, 20])
@pytest.mark.parametrize("name", ["q", "k", "v", "bias"])
@pytest.mark.parametrize("number", [np.nan, np.inf, -np.inf])
def test_hidden_rows_and_numbers_that_are_not_finite(weigh, queries, name, number):
    model = build(BIASED, SCORES + ADD + weigh)
    feeds = seeded_feeds(support.session(model), SIZES | {"n": queries, "m": 40})
    feeds["bias"][0, 0, 0] = -np.inf
    feeds["bias"][1, 0, 0] = np.finfo(np.float32).min
    feeds["bias"][..., -1] = -np.inf
    feeds[name][:, 0, -1, 0] = number
    assert "lanner.Attention" in [step["operator"] for step in steps_of(model, feeds=feeds)]


@pytest.mark.parametrize("masking", [ADD, FILL, FILL_THEN_ADD, FILL.replace("-inf", "-1e9")])
@pytest.mark.parametrize("low", [-np.inf, np.finfo(np.float32).min])
@pytest.mark.parametrize("name", ["q", "k", "v"])
@pytest.mark.parametrize("number", [1, np.nan, np.inf])
def test_keys_that_a_causal_mask_swamps(masking, low, name, number):
    model = build(BIASED, SCORES + masking + WEIGH)
    feeds = seeded_feeds(support.session(model), SIZES | {"n": 60, "m": 70})
    feeds["bias"][..., ~np.tri(60, 70, 3, dtype=bool)] = low
    feeds["bias"][1, ..., :9] = low
    feeds[name][:, 0, -1, 0] = number
    assert "lanner.Attention" in [step["operator"] for step in steps_of(model, feeds=feeds)]


@pytest.mark.parametrize("heads", [(4, 4), (1, 4), (4, 1)])
def test_heads_whose_number_is_not_proved(heads):
    inputs = "float[b,g,n,8] q, float[b,h,m,8] k, float[b,4,m,8] v, float[c,1,n,m] bias"
    assert is_fused(inputs, SCORES + ADD + WEIGH, g=heads[0], h=heads[1])


@pytest.mark.parametrize("heads", [2, 3, 9])
def test_threads_share_the_heads_of_one_token(heads):
    inputs = f"float[1,{heads},1,64] q, float[1,1,m,64] k, float[1,1,m,64] v, float[m] bias"
    model = build(inputs, SCORES + ADD + WEIGH)
    one, two = (support.session(model, threads=threads) for threads in (1, 2))
    feeds = seeded_feeds(one, {"m": 3000})
    np.testing.assert_array_equal(one.run(None, feeds)[0], two.run(None, feeds)[0])


def test_threads_change_nothing():
    model = build(BIASED, SCORES + ADD + GUARDED)
    one, two = (support.session(model, threads=threads) for threads in (1, 2))
    feeds = seeded_feeds(one, SIZES | {"n": 200, "m": 300})
    np.testing.assert_array_equal(one.run(None, feeds)[0], two.run(None, feeds)[0])


@pytest.mark.parametrize(("length", "expected"), [(512, True), (64, False)])
def test_only_many_scores_pay_for_a_copy_of_the_keys(length, expected):
    inputs = f"float[1,2,{length},4] q, float[1,2,4,{length}] k, float[1,2,{length},3] v"
    assert is_fused(inputs, PLAIN) == expected


@pytest.mark.parametrize(
    ("inputs", "body", "outputs"),
    [
        (BIASED, SCORES + ADD + WEIGH, "y, p"),
        (BIASED, SCORES + ADD + WEIGH, "y, masked"),
        (BIASED, SCORES + ADD + WEIGH, "y, s"),
        (BIASED, SCORES + ADD + WEIGH.replace("Softmax", "Softmax<axis=2>"), "y"),
        (BIASED, SCORES + ADD + GUARDED.replace("$0", "$0.5"), "y"),
        (BIASED, SCORES + "a = Add(s, bias)  masked = Mul(a, $0.5)  " + WEIGH, "y"),
        (BIASED, SCORES + FILL_THEN_ADD.replace("-inf", "-2") + WEIGH, "y"),
        (BIASED, SCORES + FILL.replace("$-inf", "$0") + WEIGH, "y"),
        (BIASED.replace("8]", "132]"), SCORES + "masked = Mul(s, $0.01)  " + WEIGH, "y"),
        (HEADS.replace(",4,", ",1,") + ", float[c,4,n,m] bias", SCORES + ADD + WEIGH, "y"),
        (BIASED, SCORES + ADD + WEIGH.replace("p, v", "p, $(1,4,7,8)"), "y"),
    ],
)
def test_near_misses(inputs, body, outputs):
    assert not is_fused(inputs, body, outputs)
