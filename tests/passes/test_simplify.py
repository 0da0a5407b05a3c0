"""Tests the basic rewrites: dead nodes, no-ops, duplicates, and chains of moves."""

import re

import numpy as np
import pytest

from tests import support
from tests.passes.rewriting import build, left


def basic(inputs, body, outputs="y", **arguments):
    return left(inputs, body, outputs, optimize="basic", **arguments)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [([0, 0, 0], "Abs"), ([1], "Neg"), ([0, 0, 1], "Neg Abs Where"), ([[[1]]], "Neg Abs Where")],
)
def test_a_where_that_always_picks_one_side_goes(flags, expected):
    body = "a = Neg(x) b = Abs(x) y = Where(c, a, b)"
    assert basic("float[n,3] x", body, c=np.bool_(flags)) == expected


def test_dead_nodes_go():
    body = "a = Exp(x) b, c = Split<num_outputs=2>(a) d = Neg(b) y = Relu(x)"
    assert basic("float[4] x", body) == "Relu"
    assert basic("float[4] x", body, "y, c") == "Exp Split Relu"


@pytest.mark.parametrize(
    "node",
    [
        "Identity(x)",
        "Dropout(x)",
        "Cast<to=1>(x)",
        "Reshape(x, $[0,-1,3])",
        "Expand(x, $[1,3])",
        "Slice(x, $[0], $[9223372036854775807], $[1])",
        "Pad(x, $[0,0,0,0,0,0])",
        "Transpose<perm=[0,1,2]>(x)",
        "Concat<axis=1>(x)",
        "Max(x)",
        "Mul($1, x)",
        "Div(x, $1)",
        "Sub(x, $0)",
        "Add(x, $-0)",
        "Pow(x, $1)",
    ],
)
def test_a_no_op_goes(node):
    assert basic("float[n,3,3] x", f"a = {node} y = Abs(a)") == "Abs"
    assert basic("float[n,3,3] x", f"y = {node}") == ""


@pytest.mark.parametrize(
    "node",
    [
        "Cast<to=10>(x)",
        "Expand(x, $[3,3,3])",  # n may be 1.
        "Slice(x, $[-1], $[-9], $[1], $[-1])",
        "Slice(x, $[0], $[3], $[0])",  # n may be more than 3.
        "Pad(x, $[0,0,1,0,0,-1])",
        "Transpose<perm=[0,2,1]>(x)",
        "Mul(x, wide_one)",
        "Div($1, x)",
        "Sub($0, x)",
        "Add(x, $0)",  # It turns -0 into 0.
    ],
)
def test_what_only_looks_like_a_no_op_stays(node):
    wide_one = np.ones((1, 1, 1, 1), np.float32)
    operator = re.match(r"\w+", node)[0]
    assert basic("float[n,3,3] x", f"y = {node}", wide_one=wide_one) == operator


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("Exp(x)", "Exp(x)", "Exp"),
        ("Mul(x, $2)", "Mul(x, $2)", "Mul"),
        ("LeakyRelu(x)", "LeakyRelu<alpha=0.01>(x)", "LeakyRelu"),
        (
            "HardSigmoid<alpha=0.3, beta=0.4>(x)",
            "HardSigmoid<beta=0.4, alpha=0.3>(x)",
            "HardSigmoid",
        ),
        ("LeakyRelu(x)", "LeakyRelu<alpha=0.02>(x)", "LeakyRelu LeakyRelu"),
        ("Gelu(x)", 'Gelu<approximate="tanh">(x)', "Gelu Gelu"),
        ("Div(x, $0)", "Div(x, $-0)", "Div Div"),
        ("Sub(x, $2)", "Sub($2, x)", "Sub Sub"),
        ("Clip(x, $1)", 'Clip(x, "", $1)', "Clip Clip"),
        ("Mul(x, row)", "Mul(x, column)", "Mul Mul"),
    ],
)
def test_duplicates_merge_only_if_all_about_them_is_equal(first, second, expected):
    row = np.float32([[1, 2, 3]])
    body = f"y = {first} z = {second}"
    assert basic("float[3,3] x", body, "y, z", row=row, column=row.T) == expected


def test_a_duplicate_with_more_outputs_stays():
    body = "y = MaxPool<kernel_shape=[2]>(x) z, i = MaxPool<kernel_shape=[2]>(x)"
    assert basic("float[1,2,4] x", body, "y, z, i") == "Transpose lanner.MaxPool Transpose MaxPool"


def test_merged_outputs_are_separate_arrays():
    session = support.session(build("float[2] x", "y = Exp(x) z = Exp(x)", "y, z"))
    assert not np.shares_memory(*session.run(None, {"x": np.zeros(2, np.float32)}))


@pytest.mark.parametrize(
    ("second", "outputs", "expected"),
    [
        ("<perm=[2,0,1]>", "y", "Abs"),
        ("<perm=[1,0,2]>", "y", "Transpose Abs"),
        ("", "y", "Transpose Abs"),
        ("<perm=[2,0,1]>", "y, a", "Transpose Abs"),
    ],
)
def test_transposes_merge(second, outputs, expected):
    body = f"a = Transpose<perm=[1,2,0]>(x) b = Transpose{second}(a) y = Abs(b)"
    assert basic("float[3,3,3] x", body, outputs) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a = Reshape(x, $[-1,4]) y = Reshape(a, $[0,2,-1])", "Reshape"),
        ("a = Flatten(x) b = Unsqueeze(a, $[1]) y = Transpose<perm=[1,0,2]>(b)", "Reshape"),
        ("a = Unsqueeze(x, $[0]) y = Squeeze(a, $[0])", ""),
        ("a = Flatten(x) b = Transpose(a) y = Reshape(b, $[-1])", "Flatten Transpose Reshape"),
    ],
)
@pytest.mark.parametrize("batch", [1, 2])
def test_reshapes_merge(body, expected, batch):
    assert basic("float[n,3,4] x", body, sizes={"n": batch}) == expected


def test_merged_reshapes_keep_a_size_of_zero():
    body = "a = Reshape(x, $[-1,30]) y = Reshape<allowzero=1>(a, $[7,0,2])"
    assert basic("float[0,5,6] x", body) == "Reshape"


def test_a_reshape_to_a_fed_shape_keeps_the_value_that_it_copies_sizes_from():
    feeds = {"x": np.ones((2, 3, 4), np.float32), "shape": np.int64([0, 2, 2])}
    body = "a = Reshape(x, $[6,4]) y = Reshape(a, shape)"
    assert basic("float[2,3,4] x, int64[3] shape", body, feeds=feeds) == "Reshape Reshape"
