"""Saved graphs suit other engines, and saving treats the files that it replaces with care."""

import os
import stat
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

import lanner
from lanner import nn
from tests import support
from tests.format.protos import assert_same
from tests.ops import backend_cases

WEIGHTS = np.random.default_rng(0).standard_normal((64, 3, 3, 3), np.float32)
IMAGE = np.random.default_rng(1).standard_normal((2, 3, 9, 8), np.float32)


def network():
    graph = lanner.Graph()
    n, h, w = graph.dims("n", "h", "w")
    x = graph.input("x", "float32", [n, 3, h, w])
    y = graph.op("LeakyRelu", nn.conv2d(x, WEIGHTS, strides=2, padding=1), alpha=0.1)
    graph.output(nn.softmax(y, axis=1), "y")
    return graph


def run_elsewhere(path, feeds):
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"]).run(None, feeds)


def sizes_of(info):
    sizes = info.type.tensor_type.shape.dim
    return [size.dim_param or (size.dim_value if size.ListFields() else None) for size in sizes]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def test_a_built_graph_runs_on_onnx_runtime(path):
    graph = network()
    graph.save(path)
    (expected,) = lanner.InferenceSession(graph).run(None, {"x": IMAGE})
    support.assert_close(run_elsewhere(path, {"x": IMAGE})[0], expected)
    assert lanner.Graph.load(path).same_structure(graph)


def test_a_built_graph_says_who_made_it(path):
    network().save(path)
    model = onnx.load(path)
    assert (model.producer_name, model.producer_version) == ("lanner", lanner.__version__)
    assert model.ir_version == onnx.helper.find_min_ir_version_for(model.opset_import)
    assert [entry.version for entry in model.opset_import] == [network().opset]
    assert model.graph.name


def test_inferred_types_are_written(path):
    graph = network()
    graph.save(path)
    saved = onnx.load(path).graph
    expected = ["n", 64, *map(str, graph.outputs[0].shape[2:])]
    assert [info.name for info in saved.value_info] == [node.output[0] for node in saved.node[:-1]]
    assert [sizes_of(info) for info in (*saved.value_info, *saved.output)] == [expected] * 3


def test_an_unknown_size_has_no_name(path):
    graph = lanner.Graph()
    graph.output(nn.relu(nn.relu(graph.input("x", "float32", rank=2))), "y")
    graph.save(path)
    saved = onnx.load(path).graph
    for info in (saved.input[0], saved.value_info[0], saved.output[0]):
        assert sizes_of(info) == [None, None]


def test_an_output_without_a_type_is_completed(path):
    model = support.build("(float[n, 2] x) => (float y) { y = Concat <axis = 1> (x, x) }")
    model.graph.output[0].ClearField("type")
    lanner.Graph.load(model.SerializeToString()).save(path)
    onnx.checker.check_model(path, full_check=True)
    assert sizes_of(onnx.load(path).graph.output[0]) == ["n", 4]


def test_inputs_and_constants_may_be_outputs(path):
    graph = lanner.Graph()
    x = graph.input("x", "float32", [2, 3, 9, 8])
    for value, name in [(x, None), (x, "again"), (graph.constant(WEIGHTS), "w")]:
        graph.output(value, name)
    graph.save(path)
    results = run_elsewhere(path, {"x": IMAGE})
    for actual, expected in zip(results, [IMAGE, IMAGE, WEIGHTS], strict=True):
        np.testing.assert_array_equal(actual, expected)


def test_an_old_model_that_is_extended_moves_to_a_newer_format(path):
    text = "(float[2, 3] x, float[3] w) => (float[2, 3] y) { y = Add(x, w) }"
    model = support.build(text, opset=7, w=WEIGHTS[0, 0, 0], spare=WEIGHTS[1])
    model.ir_version, model.doc_string = 3, "old"
    graph = lanner.Graph.load(model.SerializeToString())
    graph.output(graph.op("HardSwish", graph.outputs[0]), "z")
    graph.save(path)
    saved = onnx.load(path)
    assert saved.ir_version == onnx.helper.find_min_ir_version_for(saved.opset_import)
    assert saved.doc_string == "old"
    assert {tensor.name for tensor in saved.graph.initializer} == {"w", "spare"}
    y, z = run_elsewhere(path, {"x": WEIGHTS[2, 0, :2]})
    support.assert_close(z, y * np.clip(y / 6 + 0.5, 0, 1))


@pytest.mark.parametrize("kind", backend_cases.KINDS)
def test_the_checker_agrees_with_the_inferred_types(path, kind):
    faults = []
    for case in backend_cases.cases(kind):
        if len(case.model.graph.node) > 1:  # Only these have inner values.
            lanner.Graph.load(case.model.SerializeToString()).save(path)
            if (fault := checker_fault(path)) and not checker_fault(case.model):
                faults.append(f"{case.name}: {fault}")
    assert faults == []


def checker_fault(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return str(error)
    return None


def test_the_same_graph_gives_the_same_bytes(path):
    network().save(path)
    network().save(path.with_name("other.onnx"))
    assert path.read_bytes() == path.with_name("other.onnx").read_bytes()


@pytest.mark.parametrize(
    ("dtype", "rank", "lacking"), [(None, 2, "type"), ("float32", None, "rank")]
)
def test_inputs_need_types_and_ranks(path, dtype, rank, lacking):
    graph = lanner.Graph()
    graph.output(nn.relu(graph.input("x", dtype, rank=rank)), "y")
    with pytest.raises(lanner.InvalidGraph, match=f'{lacking} of "x" is unknown'):
        graph.save(path)
    assert not path.exists()


def test_an_output_of_unknown_rank_is_saved_only_as_text(path):
    graph = lanner.Graph()
    graph.output(graph.op("Squeeze", graph.input("x", "float32", rank=2)), "y")
    with pytest.raises(lanner.InvalidGraph, match='that of "y" is unknown'):
        graph.save(path)
    assert not path.exists()
    graph.save(path.with_suffix(".onnxtxt"))
    assert lanner.Graph.load(path.with_suffix(".onnxtxt")).same_structure(graph)


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_a_replaced_file_keeps_its_permissions(path, mode):
    path.write_bytes(b"old")
    path.chmod(mode)
    network().save(path)
    assert stat.S_IMODE(path.stat().st_mode) == mode
    assert list(path.parent.iterdir()) == [path]


def test_a_new_file_has_the_usual_permissions(path):
    network().save(path)
    path.with_name("usual").touch()
    assert path.stat().st_mode == path.with_name("usual").stat().st_mode


@pytest.mark.parametrize("exists", [True, False])
def test_links_are_written_through(path, exists):
    if exists:
        path.write_bytes(b"old")
    near, far = path.with_name("near"), path.with_name("folder") / "far"
    far.parent.mkdir()
    near.symlink_to(path)
    far.symlink_to("../near")
    network().save(far)
    assert far.is_symlink()
    assert near.is_symlink()
    onnx.checker.check_model(path)


@pytest.mark.parametrize(
    ("prepare", "reason"),
    [
        (os.mkdir, "it is a folder"),
        (os.mkfifo, "it is a pipe or a device"),
        (lambda path: path.symlink_to(path), "symbolic links"),
    ],
)
def test_what_is_not_a_file_is_left_alone(path, prepare, reason):
    prepare(path)
    before = path.lstat()
    with pytest.raises(lanner.Fail, match=f"model.onnx cannot be .*{reason}"):
        network().save(path)
    assert (path.lstat().st_ino, path.lstat().st_mode) == (before.st_ino, before.st_mode)
    assert list(path.parent.iterdir()) == [path]


def test_a_missing_folder_is_named(path):
    with pytest.raises(lanner.Fail, match=r"absent/model\.onnx cannot be written: No such"):
        network().save(path.parent / "absent" / path.name)
    assert list(path.parent.iterdir()) == []


@pytest.mark.parametrize(
    ("hindrance", "reason"),
    [
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))", "File too large"),
        ("os.chmod('model.onnx', 0o444); lose_privileges()", "Permission denied"),
        ("os.chmod('.', 0o555); lose_privileges()", "Permission denied"),
    ],
)
def test_a_failure_loses_nothing(path, hindrance, reason):
    network().save(path)
    before = path.read_bytes()
    path.chmod(0o666)
    path.parent.chmod(0o777)
    script = f"""if True:
        import os, resource, lanner
        os.chdir({str(path.parent)!r})
        lose_privileges = lambda: os.geteuid() == 0 and os.setuid(65534)  # Root writes anywhere.
        graph = lanner.Graph.load("model.onnx")
        graph.output(graph.op("Neg", graph.outputs[0]), "more")
        {hindrance}
        try:
            graph.save("model.onnx")
        except lanner.Fail as error:
            print(error)
    """
    child = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    path.parent.chmod(0o700)
    assert child.stdout == f"model.onnx cannot be written: {reason}\n", child.stderr
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_model_may_be_saved_over_itself(path):
    network().save(path)
    model = onnx.load(path)
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="model.onnx.data")
    lanner.Graph.load(path).save(path)
    assert_same(onnx.load(path), model, keep_value_info=True)


@pytest.mark.slow
def test_past_two_gigabytes_the_weights_go_beside_the_model(path):
    graph = lanner.Graph()
    places = graph.input("places", "int64", [2])
    table = np.zeros(2**28 + 1, np.uint8)
    for i in range(8):
        table[[0, -1]] = i + 1, i + 101
        graph.output(graph.op("Gather", table, places), f"y{i}")
    graph.save(path)
    del graph
    data = path.with_name("model.onnx.data")
    assert set(path.parent.iterdir()) == {path, data}
    assert path.stat().st_size < 10_000
    feeds, expected = {"places": np.array([0, -1])}, [[i + 1, i + 101] for i in range(8)]
    np.testing.assert_array_equal(run_elsewhere(path, feeds), expected)
    np.testing.assert_array_equal(support.session(path).run(None, feeds), expected)
    data.unlink()  # Pytest keeps the folders of its last runs.


@pytest.mark.parametrize("suffix", ["onnx", "onnxtxt"])
def test_built_nodes_of_other_domains_get_their_imports(tmp_path, suffix):
    g, path = lanner.Graph(), tmp_path / f"model.{suffix}"
    x = g.input("x", "float32", [3])
    g.output(g.op("ai.onnx.ml.Binarizer", g.op("com.microsoft.QuickGelu", x), threshold=0.5), "y")
    g.save(path)
    model = onnx.parser.parse_model(path.read_text()) if suffix == "onnxtxt" else onnx.load(path)
    onnx.checker.check_model(model)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    assert session.run(None, {"x": np.float32([-1, 0.6, 2])})[0].tolist() == [0, 0, 1]
