"""A slice of the seeded graphs, and proof that the race finds and shrinks a wrong answer."""

import pytest

from tests import support
from tests.differential import race


@pytest.mark.parametrize("first", range(0, 1000, 250))
def test_the_cpu_agrees_with_the_reference(first):
    agreed, reports = race.race(range(first, first + 250), race.on_cpu)
    assert not reports, reports[0]
    assert agreed >= 245


def test_the_device_agrees_with_the_reference():
    support.require_device()
    agreed, reports = race.race(range(12), race.on_device)
    assert not reports, reports[0]
    assert agreed >= 11


def test_a_slightly_wrong_operator_is_found_and_shrunk():
    def spoil(model):
        for node in model.graph.node:
            for attribute in node.attribute:
                if (node.op_type, attribute.name) == ("Gemm", "alpha"):
                    attribute.f *= 1.001
        return race.on_cpu(model)

    _, reports = race.race(range(20), spoil)
    assert reports
    assert all("Gemm" in report for report in reports)
    assert min(report.count(" = ") for report in reports) < 20
