"""What `lanner inspect` reports, also of models that cannot run."""

import numpy as np
import onnx
import pytest

from tests import support


def test_ports_sizes_and_operators(shell):
    model = shell.model(
        """(float[batch, ?, 3] x, float[3] w) => (int64[] y) {
            a = Add(x, w)
            b = Add(a, w)
            y = Cast<to = 7>(b)
        }""",
        w=np.ones(3, np.float32),
    )
    assert shell.json("inspect", model) == {
        "model": model,
        "file_bytes": (shell.folder / model).stat().st_size,
        "opset": 21,
        "node_count": 3,
        "weight_count": 3,
        "weight_bytes": 12,
        "inputs": [
            {"name": "x", "dtype": "float32", "shape": ["batch", None, 3], "has_default": False},
            {"name": "w", "dtype": "float32", "shape": [3], "has_default": True},
        ],
        "outputs": [{"name": "y", "dtype": "int64", "shape": None}],
        "operators": [
            {"operator": "Add", "count": 2, "first_node": "a"},
            {"operator": "Cast", "count": 1, "first_node": "y"},
        ],
        "unsupported": [],
    }
    text = shell.text("inspect", model)
    for words in ["[batch, ?, 3]", "3 values, 12 bytes", "Every operator is supported"]:
        assert words in text


@pytest.mark.parametrize(("opset", "cause"), [(99, "reads opsets 1 to"), (13, "needs opset 18")])
def test_an_operator_is_unsupported_outside_its_opsets(shell, opset, cause):
    path = shell.save(support.build("(float[2] x) => (y) { y = Mish(x) }", opset))
    assert [each["operator"] for each in shell.json("inspect", path)["unsupported"]] == ["Mish"]
    assert cause in shell.text("inspect", path)


def test_every_unsupported_operator_is_listed(shell):
    model = support.build(
        """(float[2] x, bool flag) => (float[2] y) {
            a = acme.Outer(x)
            b = acme.Outer(a)
            y = If(flag) <
                then_branch = yes () => (float[2] c) { c = acme.Inner(b) },
                else_branch = no () => (float[2] d) { d = Relu(b) }
            >
        }"""
    )
    model.opset_import.append(onnx.helper.make_opsetid("acme", 1))
    path = shell.save(model)

    report = shell.json("inspect", path)
    unsupported = {each["operator"]: each["count"] for each in report["unsupported"]}
    assert report["node_count"] == 5
    assert (unsupported["acme.Outer"], unsupported["acme.Inner"]) == (2, 1)
    assert "Relu" not in unsupported
    assert "acme.Inner" in shell.text("inspect", path).split("Unsupported")[1]
    assert "Outer" in shell.error(1, "run", path)
