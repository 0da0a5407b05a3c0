"""Holds docs/operators.md to the operator table, and the table to ONNX's list of operators."""

import onnx

from tests.docs import operators_page


def test_the_page_is_current():
    assert operators_page.PAGE.read_text() == operators_page.make_page(), "run `make docs`"


def test_every_inference_operator_is_there_from_its_first_opset():
    oldest, _, operators = operators_page.read_table()
    since = {each.name: each.since for each in operators}
    missing = {
        (name, schema.since_version)
        for schema in onnx.defs.get_all_schemas_with_history()
        if schema.domain != "ai.onnx.preview.training"
        and since.get(name := f"{schema.domain}.{schema.name}".lstrip("."), float("inf"))
        > max(schema.since_version, oldest)
    }
    assert missing == set()
