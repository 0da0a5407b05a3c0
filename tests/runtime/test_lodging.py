"""The inputs of a Concat are computed in its result, whatever else reads them."""

import numpy as np
import pytest

from tests import support
from tests.passes import rewriting


def dense_block(axis):
    body, parts = ["p0 = Sin(x) c0 = Identity(p0)"], ["p0"]
    for i in range(1, 5):
        parts.append(f"p{i}")
        body += [
            f"m{i} = Mul(c{i - 1}, $0.5) r{i} = Relu(m{i}) s{i} = ReduceMax(r{i}, $[{axis}])",
            f"p{i} = Sub(x, s{i}) c{i} = Concat<axis={axis}>({', '.join(parts)})",
        ]
    return " ".join(body) + " y = Cos(c4)"


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_growing_concatenation_goes_on_from_the_last(axis, tmp_path, monkeypatch):
    monkeypatch.setenv("LANNER_DUMP_PASSES", str(tmp_path))
    rewriting.left("float[n,5,7] x", dense_block(axis))
    (dump,) = tmp_path.glob("*extend_concats*")
    concats = [line for line in dump.read_text().splitlines() if "= Concat" in line]
    assert [line.rpartition("(")[2].partition(")")[0].count(",") for line in concats] == [
        1,
        1,
        1,
        1,
    ]


def test_concats_that_only_begin_alike_stay_apart():
    body = """a = Sin(x) b = Cos(x) u = Concat<axis=0>(a, b) v = Concat<axis=1>(a, b, x)
              w = Concat<axis=0>(b, a, x)"""
    assert rewriting.left("float[n,9] x", body, "u, v, w") == "Sin Cos Concat Concat Concat"


@pytest.mark.parametrize("seed", range(60))
def test_random_concatenations(seed):
    rng = np.random.default_rng(seed)
    axis = seed % 3
    values, body = ["x", "e"], [f"e = Slice(x, $[0], $[0], $[{axis}])"]
    for step in range(14):
        a, b, c = (values[-min(rng.geometric(0.3), len(values))] for _ in range(3))
        body.append(
            rng.choice(
                [
                    f"v{step} = Concat<axis={axis}>({a}, {b})",
                    f"v{step} = Concat<axis={axis}>({a}, {b}, {c})",
                    f"v{step} = Sin({a})",
                    f"v{step} = Sub($0.{step + 1}, {a})",
                    f"v{step} = Softmax({a})",
                    f"v{step} = Slice({a}, $[-1], $[-9], $[{axis}], $[-1])",
                    # A shape that depends on data cuts the schedule.
                    f"n{step} = NonZero(x) k{step} = Size(n{step}) f{step} = Cast<to=1>(k{step}) "
                    f"v{step} = Div({a}, f{step})",
                ]
            )
        )
        values.append(f"v{step}")
    body.append(f"all = Concat<axis={axis}>({', '.join(rng.choice(values, 4))}, v13) y = Abs(all)")
    model = rewriting.build("float[n,m,5] x", " ".join(body))
    tuned = support.session(model)
    plain = support.session(model, "ReferenceExecutionProvider", "none")
    for n, m, zeros in [(1, 1, 0), (1, 4, 0), (3, 4, 0), (3, 4, 2), (1, 4, 1)]:
        x = rng.standard_normal((n, m, 5), np.float32)
        x.flat[:zeros] = 0
        support.assert_close(tuned.run(None, {"x": x})[0], plain.run(None, {"x": x})[0])
