"""Tests the command on strings, narrow and complex numbers, sequences, maps and optionals."""

import numpy as np
import onnx
import pytest


@pytest.fixture
def passing(shell):
    """Save a model whose output is its input."""
    return lambda kind: shell.model(f"({kind} x) => ({kind} x) {{}}")


@pytest.fixture
def words(shell):
    def save(*items):
        onnx.save_tensor(
            onnx.numpy_helper.from_array(np.array(items, object)), shell.folder / "w.pb"
        )
        return "w.pb"

    return save


def result(shell, *words):
    return shell.json("run", *words)["outputs"][0]


def test_strings_are_shown_safely_and_written(shell, passing, words):
    items = ['a"\0b', "\x1b[2J", "é" * 20]
    model, file = passing("string[n]"), words(*items)
    report = result(shell, model, file, "--output", "out")
    assert (report["values"], report["min"], report["nan_count"]) == (items, None, 0)
    assert (
        onnx.numpy_helper.to_array(onnx.load_tensor(shell.folder / report["file"])).tolist()
        == items
    )
    assert f'"?[2J", "{"é" * 12}..."' in shell.text("run", model, file)


def test_seeded_strings_are_digits(shell, passing):
    values = result(shell, passing("string[16]"))["values"]
    assert len(set(values)) > 1 and set(values) <= set("0123456789")


@pytest.mark.parametrize("kind", ["float8e4m3fn", "float4e2m1", "int4", "uint2"])
def test_narrow_types_are_seeded_and_written_as_protos(shell, passing, kind):
    report = result(shell, passing(f"{kind}[16]"), "--output", "out")
    written = onnx.numpy_helper.to_array(onnx.load_tensor(shell.folder / report["file"]))
    assert written.astype(float).tolist() == report["values"]
    assert 0 <= report["min"] < report["max"] <= 1


def test_complex_numbers_are_pairs(shell, passing):
    model, file = passing("complex64[2]"), shell.array("z.npy", [1 - 2j, 0.5j], np.complex64)
    assert result(shell, model, file)["values"] == [[1, -2], [0, 0.5]]
    assert "1-2i, 0+0.5i" in shell.text("run", model, file)
    assert all(0 < real < 1 and other == 0 for real, other in result(shell, model)["values"])


def test_a_sequence_takes_a_file_for_each_item_and_becomes_a_folder(shell, passing):
    model = passing("seq(float[])")
    files = shell.array("a.npy", [[1, 2]]), shell.array("b.npy", 3)
    report = result(shell, model, *files, "--output", "out")
    assert (report["dtype"], report["shape"], report["file"]) == ("sequence", [2], "out/x")
    assert [item["values"] for item in report["items"]] == [[1, 2], [3]]
    assert np.load(shell.folder / "out/x/0.npy").tolist() == [[1, 2]]
    assert "float32[1, 2], float32[]" in shell.text("run", model, *files)
    assert "int8" in shell.error(1, "run", model, shell.array("c.npy", 1, np.int8))


def test_a_sequence_with_a_declared_shape_gets_one_seeded_item(shell, passing):
    model = passing("seq(float[n,2])")
    assert shell.json("inspect", model)["inputs"][0]["shape"] == ["n", 2]
    (item,) = result(shell, model, "--dim", "n=3")["items"]
    assert (item["shape"], 0 < item["min"] < item["max"] < 1) == ([3, 2], True)


def test_a_map_takes_its_keys_and_then_its_values(shell, passing, words):
    files = words("no", "yes"), shell.array("p.npy", [0.25, 0.75])
    assert '"no": 0.25, "yes": 0.75' in shell.text("run", passing("map(string, float)"), *files)
    assert 'input "x"' in shell.error(1, "run", passing("map(string, float)"), files[0])
    assert '{"no": 0.25, "yes": 0.75}' in shell.text(
        "run", passing("seq(map(string, float))"), *files
    )


def test_an_optional_holds_what_its_files_do(shell, passing):
    file = shell.array("a.npy", [1, 2])
    assert result(shell, passing("optional(float[2])"), file)["items"][0]["values"] == [1, 2]
    assert result(shell, passing("optional(seq(float[2]))"), file, file)["items"][0]["shape"] == [2]


@pytest.mark.parametrize(
    ("kind", "phrase"),
    [
        ("optional(seq(int8[]))", "optional of sequence of int8"),
        ("map(string, float)", "map from string to float32"),
        ("seq(map(int64, float))", "sequence of map from int64 to float32"),
    ],
)
def test_every_command_takes_a_container_without_files(shell, passing, kind, phrase):
    model = passing(kind)
    assert shell.json("inspect", model)["inputs"][0]["dtype"] == phrase
    report = shell.json("run", model)
    assert (report["inputs"][0]["source"], report["sizes"]) == ("empty", {})
    assert shell.json("bench", model, "--runs", "1")["results"][0]["runs"] == 1
    assert shell.json("profile", model, "--runs", "1")["steps"] == []
