"""LANNER_ISA forces each instruction set that the CPU has, and each gives the right answers."""

import re

import pytest

import lanner
from tests import support
from tests.runtime.networks import NETWORKS

MODEL = support.build("(float[2] x) => (float[2] y) { y = Relu(x) }")


def isa_of(session):
    return session._engine.property("isa")


def refusal(monkeypatch, name):
    monkeypatch.setenv("LANNER_ISA", name)
    with pytest.raises(lanner.InvalidArgument) as caught:
        support.session(MODEL)
    return str(caught.value)


@pytest.fixture
def available():
    return support.instruction_sets()


def test_an_unknown_name_is_refused_with_the_choices(monkeypatch):
    choices = "(avx512vnni, )?(avx512, )?(avxvnni, )?(avx2, )?(neondot, )?(neon, )?portable"
    message = refusal(monkeypatch, "mmx")
    assert re.search(f'LANNER_ISA is "mmx", but this CPU has: {choices}$', message)


def test_a_set_that_the_cpu_lacks_is_refused(monkeypatch, available):
    for name in sorted(
        {"avx512vnni", "avx512", "avxvnni", "avx2", "neondot", "neon"} - set(available)
    ):
        assert f'LANNER_ISA is "{name}"' in refusal(monkeypatch, name)


def test_the_best_set_is_the_default(monkeypatch, available):
    monkeypatch.delenv("LANNER_ISA", raising=False)
    assert isa_of(support.session(MODEL)) == available[0]


@pytest.mark.parametrize("size", [5, 37])
@pytest.mark.parametrize("name", NETWORKS)
def test_each_set_gives_the_same_answers(monkeypatch, available, name, size):
    feeds, expected = NETWORKS[name].sample(size)
    for isa in available:
        monkeypatch.setenv("LANNER_ISA", isa)
        session = support.session(NETWORKS[name].model)
        assert isa_of(session) == isa
        support.assert_close(session.run(None, feeds)[0], expected)
