"""Checks what the passes leave of a graph, and that it still computes the same values.

Graphs are in ONNX's text syntax, with constants written where they are used:

    $0.5      a float32 scalar         $(4,3)    seeded float32 weights of that shape
    $[0,-1]   an int64 list            $+(4)     the same, but positive
"""

import ast
import re

import numpy as np

from tests import support

_LITERAL = re.compile(r"\$(\+?\([\d, ]*\)|\[[-\d, ]*\]|-?inf|-?[\d.]+(?:e-?\d+)?)")


def _constant(literal, rng):
    if literal.startswith("["):
        return np.array(ast.literal_eval(literal), np.int64)
    if not literal.endswith(")"):
        return np.float32(literal)
    values = rng.standard_normal([int(size) for size in re.findall(r"\d+", literal)], np.float32)
    return np.abs(values) + np.float32(0.5) if literal.startswith("+") else values


def build(inputs, body, outputs="y", opset=21, **initializers):
    """Make a model from its inputs' declarations, its nodes and its outputs' names."""
    rng = np.random.default_rng(0)

    def name_literal(match):
        name = f"constant{len(initializers)}"
        initializers[name] = _constant(match[1], rng)
        return name

    body = _LITERAL.sub(name_literal, body)
    return support.build(f"({inputs}) => ({outputs}) {{ {body} }}", opset, **initializers)


def seeded_feeds(session, sizes):
    """Make an array for each input. A named size is looked up in `sizes`, and is otherwise 3."""
    rng = np.random.default_rng(1)
    dtypes = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(int64)": np.int64}
    feeds = {}
    for port in session.get_inputs():
        shape = [size if isinstance(size, int) else sizes.get(size, 3) for size in port.shape]
        feeds[port.name] = np.asarray(2 * rng.standard_normal(shape), dtypes[port.type])
    return feeds


def steps_of(model, optimize="all", feeds=None, sizes=None):
    """Hold both providers to the graph as written, and list the steps that the tuned one runs."""
    plain = support.session(model, "ReferenceExecutionProvider", "none")
    feeds = feeds or seeded_feeds(plain, sizes or {})
    expected = plain.run(None, feeds)
    sessions = [support.session(model, provider, optimize) for provider in support.PROVIDERS]
    for session in sessions:
        for actual, wanted in zip(session.run(None, feeds), expected, strict=True):
            support.assert_close(actual, wanted, tolerance=2e-5)
    return support.steps(sessions[0], feeds)


def _name(step):
    """Spell a chain out, since it takes in whatever the other rewrites leave."""
    is_chain = step["operator"] == "lanner.Chain"
    return step["kernel"].replace("+", " ") if is_chain else step["operator"]


def left(inputs, body, outputs="y", *, optimize="all", feeds=None, sizes=None, **arguments):
    """Check a graph's values, and name the operators that are left, as in "Transpose Relu"."""
    steps = steps_of(build(inputs, body, outputs, **arguments), optimize, feeds, sizes)
    return " ".join(_name(step) for step in steps if step["operator"] != "lanner.Dims")
