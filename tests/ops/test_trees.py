"""The three tree operators, against a plain walk of the trees and against ONNX Runtime."""

import operator

import numpy as np
import pytest
from onnx.numpy_helper import from_array

import lanner
from tests import support
from tests.ops import classical
from tests.ops.classical import check, check_with_onnxruntime

TESTS = {
    "BRANCH_LEQ": operator.le,
    "BRANCH_LT": operator.lt,
    "BRANCH_GTE": operator.ge,
    "BRANCH_GT": operator.gt,
    "BRANCH_EQ": operator.eq,
    "BRANCH_NEQ": operator.ne,
}
EDGES = [-np.inf, -1, -0.0, 0.0, 1e-45, 0.1, 1, np.inf, np.nan]
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]


def grow(leaves, targets, trees=11, least_weight=-1.0):
    """Make ragged trees with every mode, of which the first is a lone leaf."""
    generator, nodes, votes = np.random.default_rng(1), [], []
    for tree in range(trees):
        count = 1 + 2 * (tree and generator.integers(1, 9))
        for node in range(count):
            if 2 * node + 2 < count:
                test = (
                    generator.choice(list(TESTS)),
                    generator.integers(4),
                    generator.integers(-1, 2),
                )
                nodes.append((tree, node, *test, 2 * node + 1, 2 * node + 2, generator.integers(2)))
            else:
                nodes.append((tree, node, "LEAF", 0, 0, 0, 0, 0))
                votes += [
                    (tree, node, each, generator.uniform(least_weight, 1)) for each in targets
                ]
    names = "treeids nodeids modes featureids values truenodeids falsenodeids"
    names = [f"nodes_{name}" for name in [*names.split(), "missing_value_tracks_true"]]
    names += [f"{leaves}_{name}" for name in ("treeids", "nodeids", "ids", "weights")]
    columns = [*zip(*nodes, strict=True), *zip(*votes, strict=True)]
    attributes = {name: np.array(each).tolist() for name, each in zip(names, columns, strict=True)}
    return attributes | {"nodes_values": [float(each) for each in attributes["nodes_values"]]}


def rows(count, dtype=np.float32):
    values = [-2, -1, 0, 1, 2] + ([np.nan, 0.5] if np.dtype(dtype).kind == "f" else [])
    return np.random.default_rng(2).choice(values, (count, 4)).astype(dtype)


def stump(mode=0, split=0.0, dtype=np.float32, **changes):
    """The attributes of a TreeEnsemble that gives 1 for what passes its one test, or else 2."""
    return {
        "version": 5,
        "n_targets": 1,
        "tree_roots": [0],
        "nodes_modes": from_array(np.uint8([mode])),
        "nodes_splits": from_array(np.array([split], dtype)),
        "nodes_featureids": [0],
        "nodes_truenodeids": [0],
        "nodes_trueleafs": [1],
        "nodes_falsenodeids": [1],
        "nodes_falseleafs": [1],
        "leaf_targetids": [0, 0],
        "leaf_weights": from_array(np.array([1, 2], dtype)),
    } | changes


@pytest.mark.parametrize("missing", [0, 1])
@pytest.mark.parametrize("mode", range(6))
def test_every_mode_at_every_edge(mode, missing):
    x = np.float32(EDGES)[:, None]
    for split in [*np.float32(EDGES), 0.1, 1e300]:
        passes = list(TESTS.values())[mode](np.float64(x), split) | (np.isnan(x) & bool(missing))
        attributes = stump(mode, split, np.float64, nodes_missing_value_tracks_true=[missing])
        check("TreeEnsemble", [x], [np.float32(2 - passes)], **attributes)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("missing", [0, 1])
@pytest.mark.parametrize("members", [[], [1], [2, -1, 0]])
def test_sets(members, missing, dtype):
    x = np.array([-1, 0, 0.5, 1, 2, np.nan], dtype)[:, None]
    passes = np.isin(x, members) | (np.isnan(x) & bool(missing))
    attributes = stump(6, 0, dtype, nodes_missing_value_tracks_true=[missing])
    attributes["membership_values"] = from_array(np.array([*members, np.nan], dtype))
    check("TreeEnsemble", [x], [(2 - passes).astype(dtype)], **attributes)


@pytest.mark.parametrize("count", [1, 7, 8, 601])
@pytest.mark.parametrize("aggregate", ["SUM", "AVERAGE", "MIN", "MAX"])
def test_regressor(aggregate, count):
    for targets, base in [([0, 2], None), ([0, 1, 2], [0.5, 1.0, 2.0])]:
        attributes = grow("target", targets) | {"n_targets": 3, "aggregate_function": aggregate}
        check_with_onnxruntime("TreeEnsembleRegressor", rows(count), base_values=base, **attributes)


def test_no_rows_and_a_single_row():
    attributes = grow("target", [0]) | {"n_targets": 1}
    check("TreeEnsembleRegressor", [rows(0)], [np.zeros((0, 1), np.float32)], **attributes)
    expected = classical.run("TreeEnsembleRegressor", rows(1), **attributes)
    check("TreeEnsembleRegressor", [rows(1)[0]], expected, **attributes)


def test_lists_as_tensors():
    attributes = grow("target", [0]) | {"n_targets": 1, "base_values": [3.0]}
    for name in ("nodes_values", "target_weights", "base_values"):
        attributes[f"{name}_as_tensor"] = from_array(np.float64(attributes.pop(name)))
    check_with_onnxruntime("TreeEnsembleRegressor", rows(20, np.float64), **attributes)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])
@pytest.mark.parametrize("transform", TRANSFORMS)
def test_classifier(transform, dtype):
    attributes = grow("class", range(3)) | {"classlabels_strings": ["a", "bé", "c"]}
    check_with_onnxruntime(
        "TreeEnsembleClassifier", rows(20, dtype), outputs=2, post_transform=transform, **attributes
    )


@pytest.mark.parametrize("transform", TRANSFORMS[:3])
@pytest.mark.parametrize("least_weight", [0, -1])
@pytest.mark.parametrize(("lone", "base"), [(0, None), (0, [-0.25]), (1, None)])
def test_one_score_for_two_classes(lone, base, least_weight, transform):
    attributes = grow("class", [lone], 2, least_weight) | {"classlabels_int64s": [5, 7]}
    attributes |= {"post_transform": transform, "base_values": base}
    check_with_onnxruntime("TreeEnsembleClassifier", rows(40), outputs=2, **attributes)


def test_tuned_sums_are_the_reference_sums_on_any_threads():
    x = rows(3001)
    model = classical.one_node(
        "TreeEnsembleRegressor", x, n_targets=2, **grow("target", [0, 1], 30)
    )
    [expected] = support.session(model, support.PROVIDERS[1]).run(None, {"x0": x})
    for threads in (1, 2, 3):
        session = support.session(model, threads=threads)
        assert [step["kernel"] for step in support.steps(session, {"x0": x})] == ["forest"]
        np.testing.assert_array_equal(session.run(None, {"x0": x})[0], expected)


def test_shared_nodes_are_not_multiplied():
    depth = 5000
    below, is_last = [*range(1, depth), 0], [0] * (depth - 1) + [1]
    attributes = stump(
        nodes_modes=from_array(np.zeros(depth, np.uint8)),
        nodes_splits=from_array(np.zeros(depth, np.float32)),
        nodes_featureids=[0] * depth,
        **{f"nodes_{side}nodeids": below for side in ("true", "false")},
        **{f"nodes_{side}leafs": is_last for side in ("true", "false")},
    )
    check("TreeEnsemble", [rows(9)], [np.ones((9, 1), np.float32)], **attributes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"nodes_trueleafs": [0]}, "tree 0 has a cycle"),
        ({"nodes_falsenodeids": [2]}, "nodes_falsenodeids holds 2"),
        ({"tree_roots": [1]}, "tree_roots holds 1"),
        ({"leaf_targetids": [0, 1]}, "leaf_targetids holds 1"),
        ({"nodes_featureids": [-1]}, "feature -1"),
        ({"nodes_featureids": [4]}, "X has 4 features, but the trees test feature 4"),
        ({"nodes_trueleafs": [1, 1]}, "nodes_trueleafs has 2 items, but must have 1"),
        ({"mode": 6}, "fewer sets"),
        ({"mode": 7}, "nodes_modes holds 7"),
        ({"post_transform": 5}, "post_transform is 5"),
        ({"n_targets": 0}, "0 targets"),
        ({"leaf_weights": from_array(classical.strings(["a", "b"]))}, "must hold numbers"),
    ],
)
def test_faults_by_position(changes, message):
    with pytest.raises(lanner.Fail, match=message):
        classical.run("TreeEnsemble", rows(1), **stump(**changes))


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("nodes_truenodeids", 0, "tree 1 has a cycle"),
        ("nodes_falsenodeids", 99, "tree 1 has no node 99"),
        ("nodes_nodeids", 1, "tree 1 has two nodes 1"),
        ("nodes_modes", "TWIG", "TWIG"),
        ("target_ids", -1, "target_ids holds -1"),
        ("target_treeids", 50, "tree 50 has no node"),
    ],
)
def test_faults_by_id(name, value, message):
    attributes = grow("target", [0])
    attributes[name][1] = value
    with pytest.raises(lanner.InvalidGraph, match=message):
        classical.run("TreeEnsembleRegressor", rows(1), n_targets=1, **attributes)


def test_a_model_cannot_bring_its_own_tables():
    model = support.build("(float[1, 1] x) => (y) { y = lanner.Forest(x, x, x, x, x) }")
    with pytest.raises(lanner.InvalidGraph, match="reserved for the engine"):
        support.session(model)
