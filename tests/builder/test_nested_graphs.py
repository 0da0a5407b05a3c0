"""Held graphs with subgraphs, functions and other domains: their types, and the files they give."""

import numpy as np
import onnx
import onnx.inliner
import onnxruntime
import pytest

import lanner
from tests import support

X = np.float32([[1, -2, 3], [-4, 5, 6]])
EITHER_WAY = [{"x": X, "c": np.array(holds)} for holds in (True, False)]

# The branches have forms of opset 11, read outer constants, and use one name for their own values.
OLD_BRANCHES = """(float[n, 3] x, bool c) => (float[n, 3] y) {
    half = Constant<value = float {0.5}>()
    r = Relu(x)
    y = If(c) <
        then_branch = a () => (float[n, 3] t) {
            s = ReduceSum<axes = [1]>(r)
            quarter = Mul(half, half)
            constant_1 = Mul(s, quarter)
            t = Add(x, constant_1)
        },
        else_branch = b () => (float[n, 3] e) {
            s = Unsqueeze<axes = [0]>(x)
            constant_1 = Softmax<axis = 1>(s)
            e = Squeeze<axes = [0]>(constant_1)
        }
    >
}"""

FUNCTIONS = """<ir_version: 10, opset_import: ["": 17, "local": 1]>
main (float[n, 3] x) => (float[n, 1] y) {
    a = local.Shrink(x)
    b = local.Shrink(a)
    y = ReduceMax<axes = [1]>(b)
}
<domain: "local", opset_import: ["": 17, "ai.onnx.ml": 1, "com.microsoft": 1]>
Shrink (x) => (y) {
    mean = ReduceMean<axes = [1]>(x)
    centred = Sub(x, mean)
    active = com.microsoft.Gelu(centred)
    y = ai.onnx.ml.Normalizer<norm = "L1">(active)
}"""


def load(model):
    return lanner.Graph.load(model.SerializeToString())


def on_onnxruntime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def operators(graph):
    return [node.op_type for node in graph.node]


@pytest.fixture
def save(tmp_path):
    """Save a graph, check the file, and require the outputs of `model` as its first ones."""

    def run(graph, model, *feeds):
        graph.save(tmp_path / "m.onnx")
        result = onnx.load(tmp_path / "m.onnx")
        onnx.checker.check_model(result, full_check=True)
        for feed in feeds:
            expected = on_onnxruntime(model, feed)
            for outputs in on_onnxruntime(result, feed), support.session(result).run(None, feed):
                for actual, wanted in zip(outputs[: len(expected)], expected, strict=True):
                    support.assert_close(actual, wanted)
        return result

    return run


@pytest.mark.parametrize("dims", [None, {"n": 2}])
def test_branches_are_upgraded_and_folded(save, dims):
    model = support.build(OLD_BRANCHES, opset=11)
    result = save(load(model).simplify(dims=dims), model, *EITHER_WAY)
    then_branch = onnx.helper.get_node_attr_value(result.graph.node[-1], "then_branch")
    assert operators(then_branch) == ["ReduceSum", "Mul", "Add"]


def test_a_branch_may_be_left_with_captures_constants_and_repeats(save):
    model = support.build("""(float[2, 3] x, bool c) => (float[?, ?] u, float[?, ?] v) {
        u, v = If(c) <
            then_branch = a () => (float[2, 3] p, float[1, 1] q) {
                p = Identity(x)
                q = Constant<value = float[1, 1] {7}>()
            },
            else_branch = b () => (float[2, 3] p, float[2, 3] q) { p = Neg(x) q = Neg(x) }
        >
    }""")
    save(load(model).simplify(), model, *EITHER_WAY)


def test_inner_names_do_not_hide_those_of_a_branch_that_was_inlined(save):
    model = support.build("""(float[2, 3] x, bool c) => (float[2, 3] y) {
        known = Constant<value = bool {1}>()
        first = If(known) <
            then_branch = a () => (float[2, 3] r) { s = Neg(x) r = Relu(s) },
            else_branch = b () => (float[2, 3] r) { r = Abs(x) }
        >
        y = If(c) <
            then_branch = d () => (float[2, 3] r) { s = Exp(x) r = Add(s, first) },
            else_branch = e () => (float[2, 3] r) { r = Sub(x, first) }
        >
    }""")
    result = save(load(model).simplify(), model, *EITHER_WAY)
    assert operators(result.graph) == ["Neg", "Relu", "If"]


def test_a_loop_keeps_its_growing_state_and_its_sequence(save):
    model = support.build(
        """(float[n, 3] x, int64 count) => (float[?, 3] grown, float[?, 3] joined) {
            empty = SequenceEmpty()
            grown, items = Loop(count, "", x, empty) <body = step (
                int64 i, bool go, float[?, 3] state, seq(float[?, 3]) before
            ) => (bool more, float[?, 3] next, seq(float[?, 3]) after) {
                more = Identity(go)
                sums = ReduceMean<axes = [0]>(state)
                next = Concat<axis = 0>(state, sums)
                after = SequenceInsert(before, sums)
            }>
            joined = ConcatFromSequence<axis = 0>(items)
        }""",
        opset=13,
    )
    save(load(model).simplify(dims={"n": 2}), model, {"x": X, "count": np.array(3)})


def test_a_node_in_a_subgraph_can_raise_the_opset(save):
    model = support.build(
        """(float[2, 3] x, bool c) => (float[2, 3] y) {
            y = If(c) <
                then_branch = a () => (float[2, 3] r) { r = RMSNormalization(x, x) },
                else_branch = b () => (float[2, 3] r) { r = Abs(x) }
            >
        }""",
        opset=23,
    )
    assert save(load(model).simplify(), model, *EITHER_WAY).opset_import[0].version == 23


def test_the_opset_stays_one_in_which_onnxruntime_has_the_operators(save):
    model = support.build("""(float[2, 3] x) => (float[2, 3] y) {
        noise = RandomNormalLike<scale = 1e-9>(x)
        y = Add(x, noise)
    }""")
    assert save(load(model).simplify(), model, {"x": X}).opset_import[0].version == 21


def test_a_batched_scan_is_refused():
    model = support.build(
        """(float[1, 4, 2] x) => (float[1, 4, 2] y) {
            y = Scan("", x) <
                num_scan_inputs = 1, body = b (float[2] a) => (float[2] r) { r = Neg(a) }
            >
        }""",
        opset=8,
    )
    with pytest.raises(lanner.NotImplemented, match=r'"y" \(Scan\).*no equivalent.*opset 8'):
        load(model).simplify()


def test_functions_are_inlined_with_the_domains_that_they_import(save):
    model = onnx.parser.parse_model(FUNCTIONS)
    result = save(load(model).simplify(), onnx.inliner.inline_local_functions(model), {"x": X})
    assert operators(result.graph) == ["ReduceMean", "Sub", "Gelu", "Normalizer"] * 2 + [
        "ReduceMax"
    ]
    assert not result.functions
    assert "local.Shrink" not in load(model).to_text(optimized=True)


def test_calls_have_types_and_can_be_cut_apart(save):
    model = onnx.parser.parse_model(FUNCTIONS)
    graph = load(model)
    assert (graph.value("b").dtype, graph.value("b").shape) == ("float32", graph.inputs[0].shape)
    head, tail = graph.extract(None, ["a"]), graph.extract(["a"], ["y"])
    (a,) = support.session(save(head, model)).run(None, {"x": X})
    (y,) = support.session(save(tail, model)).run(None, {"a": a})
    support.assert_close(y, support.session(model).run(None, {"x": X})[0])


def test_types_reach_subgraphs_that_declare_none():
    model = support.build("""(float[n, 3] x, bool c) => (z) {
        y = If(c) <
            then_branch = a () => (r) { r = Neg(x) },
            else_branch = b () => (r) { r = Abs(x) }
        >
        z = Scan<num_scan_inputs = 1, body = step (row) => (r) { r = ArgMax<keepdims = 0>(row) }>(y)
    }""")
    graph = load(model)
    assert (graph.value("y").dtype, graph.value("y").shape) == ("float32", graph.inputs[0].shape)
    assert (graph.value("z").dtype, graph.value("z").shape) == ("int64", graph.inputs[0].shape[:1])


def test_a_part_takes_what_its_subgraphs_capture(save):
    model = support.build(OLD_BRANCHES, opset=11)
    part = save(load(model).extract(["x", "r", "c"], ["y"]), model)
    for feeds in EITHER_WAY:
        (y,) = on_onnxruntime(part, feeds | {"r": np.maximum(X, 0)})
        support.assert_close(y, on_onnxruntime(model, feeds)[0])


def extended(model):
    graph = load(model)
    graph.output(graph.op("Add", graph.value("y"), np.float32([1])), "more")
    return graph


def test_an_old_model_with_subgraphs_can_be_extended(save):
    model = support.build(OLD_BRANCHES, opset=11)
    save(extended(model), model, *EITHER_WAY)


def test_new_names_are_not_those_in_a_subgraph(save):
    body = "constant_1 = Neg(x) constant_2 = Abs(constant_1) constant_3 = Exp(constant_2)"
    branch = f"b () => (float[2, 3] constant_3) {{ {body} }}"
    model = support.build(f"""(float[2, 3] x, bool c) => (float[2, 3] y) {{
        y = If(c) <then_branch = {branch}, else_branch = {branch}>
    }}""")
    save(extended(model), model, *EITHER_WAY)


@pytest.mark.parametrize("opset", [13, 21])
def test_a_model_with_functions_can_be_extended(save, opset):
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["": {opset}, "local": 1]>
        main (float[2, 3] x) => (float[2, 2] y) {{ y = local.Gram(x) }}
        <domain: "local", opset_import: ["": {opset}]>
        Gram (x) => (y) {{ wave = Sin(x) y = Einsum<equation = "ij,kj->ik">(wave, wave) }}""")
    result = save(extended(model), model, {"x": X})
    assert operators(result.graph) == ["Sin", "Einsum", "Add"]


def test_the_length_of_a_sequence_can_be_a_size(save):
    model = support.build("""(seq(float[3]) items, float[6] x) => (float[?, ?] y) {
        count = SequenceLength(items)
        first = Constant<value_ints = [0]>()
        rows = Unsqueeze(count, first)
        rest = Constant<value_ints = [-1]>()
        shape = Concat<axis = 0>(rest, rows)
        y = Reshape(x, shape)
    }""")
    save(load(model).simplify(), model, {"items": list(X), "x": X.ravel()})


def test_other_domains_keep_the_defaults_that_are_written(save):
    model = support.build("""(float[2, 3] x) => (float[2, 1] y) {
        scaled = ai.onnx.ml.Normalizer<norm = "MAX">(x)
        y = ai.onnx.ml.LinearRegressor<coefficients = [1.0, 2.0, 3.0], targets = 1>(scaled)
    }""")
    model.opset_import.append(onnx.helper.make_opsetid("ai.onnx.ml", 1))
    result = save(load(model).simplify(), model, {"x": X})
    assert [node.attribute for node in result.graph.node] == [
        node.attribute for node in model.graph.node
    ]


@pytest.mark.parametrize(
    ("ports", "node", "opset"),
    [
        ("(float[2, 2, 3] a, float[3, 3] b) => (float[2, 2, 3] y)", "Gemm(a, b)", 29),
        ("(bfloat16[4] a, bool[4] b) => (bfloat16[?] y)", "Compress(a, b)", 28),
        ("(float[2, 2, 3, 3] a) => (float[2, 2, 3, 3] y)", "MeanVarianceNormalization(a)", 22),
        (
            "(int64[4] a) => (float[1] y)",
            """TfIdfVectorizer<mode = "TF", min_gram_length = 1, max_gram_length = 1,
            max_skip_count = 0, ngram_counts = [0], ngram_indexes = [0], pool_int64s = [3]>(a)""",
            22,
        ),
    ],
)
def test_a_node_is_valid_in_the_opset_that_it_gets(save, ports, node, opset):
    model = support.build(f"{ports} {{ y = {node} }}", opset=29)
    assert save(load(model).simplify(), model).opset_import[0].version == opset
