"""What `Graph.simplify` makes of a model, and that ONNX Runtime gets the same from both."""

import os

import numpy as np
import onnx
import pytest

import lanner
from tests import support
from tests.ops import backend_cases, disputed_cases
from tests.passes.rewriting import seeded_feeds
from tests.passes.test_random_graphs import random_model

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime


def floats(*shape):
    return np.random.default_rng(shape).uniform(0.5, 2, shape).astype(np.float32)


def ints(*items):
    return np.array(items, np.int64)


def operators(model):
    return [node.op_type for node in model.graph.node]


def sizes(port):
    return [size.dim_param or size.dim_value for size in port.type.tensor_type.shape.dim]


def on_onnxruntime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


@pytest.fixture
def simplify(tmp_path):
    """Simplify and save a model, check the file, and compare the two on each of `feeds`."""

    def run(model, *feeds, dims=None):
        lanner.Graph.load(model.SerializeToString()).simplify(dims=dims).save(tmp_path / "m.onnx")
        result = onnx.load(tmp_path / "m.onnx")
        onnx.checker.check_model(result, full_check=bool(feeds))
        for feed in feeds:
            expected = on_onnxruntime(model, feed)
            for outputs in on_onnxruntime(result, feed), support.session(result).run(None, feed):
                for actual, wanted in zip(outputs, expected, strict=True):
                    support.assert_close(actual, wanted)
        return result

    return run


def test_constants_are_folded_and_needless_nodes_go(simplify):
    model = support.build(
        """(float[n, 40] x) => (float[n, 50] y) {
            one = Constant<value_float = 1.0>()
            turned = Transpose(w)
            same = Identity(x)
            dead = Exp(x)
            a = MatMul(same, turned)
            b = MatMul(x, turned)
            c = Mul(b, one)
            y = Add(a, c)
        }""",
        w=floats(50, 40),
    )
    result = simplify(model, {"x": floats(3, 40)})
    assert operators(result) == ["MatMul", "Add"]
    assert [list(tensor.dims) for tensor in result.graph.initializer] == [[40, 50]]


def test_tied_weights_are_stored_once(simplify):
    model = support.build(
        """(int64[n] ids) => (float[n, 600] y) {
            embedded = Gather(w, ids)
            turned = Transpose(w)
            y = MatMul(embedded, turned)
        }""",
        w=floats(600, 500),
    )
    assert len(simplify(model, {"ids": ints(3, 599)}).graph.initializer) == 1


def test_a_pad_and_a_batch_norm_go_into_the_convolution(simplify):
    model = support.build(
        """(float[n, 2, 5, 5] x) => (float[n, 4, 1, 1] y) {
            padded = Pad(x, pads)
            a = Conv(padded, w)
            b = BatchNormalization(a, scale, bias, bias, scale)
            c = Relu(b)
            d = BatchNormalization(c, scale, bias, bias, scale)
            y = GlobalAveragePool(d)
        }""",
        opset=13,
        pads=ints(0, 0, 1, 2, 0, 0, 1, 0),
        w=floats(4, 2, 3, 3),
        scale=floats(4),
        bias=-floats(4),
    )
    result = simplify(model, {"x": floats(2, 2, 5, 5)})
    assert operators(result) == ["Conv", "Relu", "BatchNormalization", "GlobalAveragePool"]
    assert [[each.name for each in node.attribute] for node in result.graph.node] == [
        ["pads"],
        [],
        [],
        [],
    ]
    assert (result.opset_import[0].version, result.ir_version) == (22, 10)


def reshaping(target):
    """Reshape x to a list of b, s and the constants that follow."""
    return support.build(
        f"""(float[batch, length, 6] x) => (float[?, ?, ?, ?] y) {{
            shape = Shape(x)
            first = Gather(shape, zero)
            second = Gather(shape, unit)
            b = Unsqueeze(first, axes)
            s = Unsqueeze(second, axes)
            target = Concat<axis = 0>({target})
            y = Reshape<allowzero = 1>(x, target)
        }}""",
        zero=np.int64(0),
        unit=np.int64(1),
        axes=ints(0),
        one=ints(1),
        two=ints(2),
        three=ints(3),
        six=ints(6),
    )


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("b, s, two, three", ["Reshape"]),
        ("b, one, s, six", ["Unsqueeze"]),
        ("two, three, b, s", ["Shape", "Concat", "Reshape"]),
        ("s, b, two, three", ["Shape", "Shape", "Concat", "Reshape"]),
    ],
)
def test_shape_arithmetic_on_free_sizes_is_spelled_briefly(simplify, target, expected):
    feeds = [{"x": floats(*shape, 6)} for shape in [(2, 5), (1, 1), (0, 3), (3, 0)]]
    assert operators(simplify(reshaping(target), *feeds)) == expected


def test_shape_arithmetic_on_fixed_sizes_goes(simplify):
    model = reshaping("s, b, two, three")
    result = simplify(model, {"x": floats(2, 5, 6)}, dims={"batch": 2, "length": 5})
    assert operators(result) == ["Reshape"]
    assert sizes(result.graph.input[0]) == [2, 5, 6]
    assert sizes(result.graph.output[0]) == [5, 2, 2, 3]


@pytest.mark.parametrize(
    "body",
    [
        "y = Size(x)",
        "s = Shape(x) t = Cast<to = 6>(s) u = Gather(t, zero) y = Cast<to = 7>(u)",
        "s = Shape(x) t = Sub(s, five) u = Mod(t, three) y = Gather(u, zero)",
        "s = Shape(x) t = Sub(s, five) u = Div(t, three) y = Gather(u, zero)",
        "s = Shape(x) t = Mul(s, s) u = Min(t, five) y = ReduceSum<keepdims = 0>(u)",
        "t = Transpose(x) u = Add(x, t) s = Shape(u) y = Gather(s, zero)",
    ],
)
def test_sizes_as_results_never_take_more_nodes(simplify, body):
    model = support.build(
        f"(float[a, b] x) => (int64 y) {{ {body} }}",
        zero=np.int64(0),
        three=np.int64(3),
        five=np.int64(5),
    )
    feeds = [{"x": floats(*shape)} for shape in [(1, 4), (0, 1), (1, 0), (3, 3), (9, 1)]]
    assert len(simplify(model, *feeds).graph.node) <= len(model.graph.node)


def test_fixing_a_size_fixes_the_expressions_in_it():
    g = lanner.Graph()
    n, m = g.dims("n", "m")
    x = g.input("x", "float32", [2 * n + 1, (n + m) // 2, m])
    g.input("z", "float32", rank=2)
    g.output(g.op("Relu", x), "y")
    fixed = g.simplify(dims={"n": 4, "z:1": 7})
    assert [str(size) for size in fixed.value("y").shape] == ["9", "m//2 + 2", "m"]
    assert fixed.value("z").shape == (None, 7)
    assert g.value("y").shape[0] == 2 * n + 1

    with pytest.raises(lanner.InvalidArgument, match='they have "n", "m", "z:0", "z:1"'):
        g.simplify(dims={"k": 1})
    with pytest.raises(lanner.InvalidArgument, match="-1"):
        g.simplify(dims={"m": -1})


def test_ports_and_metadata_are_kept(simplify):
    model = support.build(
        """(float[n] x, float[1] d, float[2] unused)
        => (float[n] a, float[n] b, float[n] c, int64 k) {
            a = Identity(x)
            b = Add(x, d)
            c = Add(x, d)
            k = Size(unused)
        }""",
        d=floats(1),
    )
    model.doc_string, model.graph.input[0].doc_string = "A model.", "An input."
    onnx.helper.set_model_props(model, {"labels": "cat,dog"})
    feeds = {"x": floats(3), "unused": floats(2)}
    result = simplify(model, feeds, feeds | {"d": -floats(1)})
    assert result.graph.input == model.graph.input
    assert result.graph.output == model.graph.output
    assert (result.doc_string, result.metadata_props) == (model.doc_string, model.metadata_props)


@pytest.mark.parametrize(
    ("opset", "body"),
    [
        (9, "y = Softmax(x)"),
        (9, "y = Clip<min = 0.9>(x)"),
        (9, "y = Slice<starts = [1], ends = [3], axes = [2]>(x)"),
        (9, "y = Upsample(x, grow)"),
        (10, "y = Resize(x, shrink)"),
        (10, "y = Resize(x, both)"),
        (10, "y = Resize(x, free)"),
        (10, 'y = Resize<mode = "linear">(x, both)'),
        (11, "y, z = Split<axis = 1>(x)"),
        (11, "y = ReduceMean<axes = [1]>(x)"),
        (11, 'y = Resize<{for_nn}, nearest_mode = "floor">(x, none, both)'),
        (11, "y = Resize<{for_nn}>(x, none, both)"),
    ],
)
def test_old_opsets_are_upgraded(simplify, opset, body):
    body = body.format(for_nn='coordinate_transformation_mode = "tf_half_pixel_for_nn"')
    scales = {"grow": [1, 1, 2, 1.5], "shrink": [1, 1, 0.6, 0.75], "both": [1, 1, 0.6, 2.5]}
    model = support.build(
        f"(float[n, 2, 7, 4] x, float[4] free) => (float[?, ?, ?, ?] y) {{ {body} }}",
        opset=opset,
        none=np.float32([]),
        **{name: np.float32(items) for name, items in scales.items()},
    )
    simplify(model, {"x": floats(3, 2, 7, 4), "free": np.float32(scales["both"])})


def test_the_opset_is_the_newest_that_a_node_needs(simplify, tmp_path):
    for attributes, opset in [({}, 22), ({"mode": "CRD"}, 28)]:
        g = lanner.Graph()
        x = g.input("x", "float32", [1, 2, 4, 4])
        g.output(g.op("SpaceToDepth", x, blocksize=2, **attributes), "y")
        g.save(tmp_path / "built.onnx")
        assert simplify(onnx.load(tmp_path / "built.onnx")).opset_import[0].version == opset
        assert g.opset == opset


def test_a_resize_without_a_newer_form_is_refused(simplify):
    model = support.build(
        """(float[4] x, float[0] roi, float[1] scales) => (float[?] y) {
            y = Resize<mode = "linear", coordinate_transformation_mode = "tf_half_pixel_for_nn">(
                x, roi, scales)
        }""",
        opset=11,
    )
    with pytest.raises(lanner.NotImplemented, match=r'"y" \(Resize\).*no equivalent.*"linear"'):
        simplify(model)


def test_unsupported_operators_are_listed(simplify):
    model = support.build("(float[2] x) => (float[2] y) { a = acme.A(x) y = acme.B(a) }")
    model.opset_import.append(onnx.helper.make_opsetid("acme", 1))
    with pytest.raises(lanner.NotImplemented, match=r"2 unsupported operators: acme\.A.*acme\.B"):
        simplify(model)


def test_random_graphs_keep_their_values():
    for seed in range(300):
        model = random_model(seed)
        graph = lanner.Graph.load(model.SerializeToString())
        simplified = graph.simplify()
        assert len(simplified.nodes) <= len(graph.nodes)
        plain = support.session(model, "ReferenceExecutionProvider", "none")
        feeds = seeded_feeds(plain, {})
        outputs = lanner.InferenceSession(simplified).run(None, feeds)
        for actual, wanted in zip(outputs, plain.run(None, feeds), strict=True):
            support.assert_close(actual, wanted, tolerance=2e-5)


def has_standard_types(model):
    try:
        onnx.shape_inference.infer_shapes(model, check_type=True)
    except onnx.shape_inference.InferenceError:
        return False
    return True


def test_the_backend_cases_stay_right(simplify):
    simplified = 0
    for case in backend_cases.cases("node") + backend_cases.cases("simple"):
        if backend_cases.left_out(case) or disputed_cases.find(case):
            continue
        if case.name == "test_scan_sum":  # The Scan of opset 8 has no newer form.
            with pytest.raises(lanner.NotImplemented, match="no equivalent"):
                simplify(case.model)
            continue
        result = simplify(case.model)
        assert has_standard_types(result) or not has_standard_types(case.model), case.name
        names = [value.name for value in backend_cases.inputs_of(case.model)]
        for inputs, expected in backend_cases.data_sets(case):
            outputs = support.session(result).run(None, dict(zip(names, inputs, strict=True)))
            backend_cases.compare(case, outputs, expected)
        simplified += 1
    assert simplified > 1000
