"""A seeded slice of the fuzzing, what the fuzzers have found, and the failing of allocations."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests import support
from tests.differential.race import Recipe
from tests.fuzz import seeds

# These programs carry their own sanitizer, if any, and must not leak.
_ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"} | {
    "ASAN_OPTIONS": "allocator_may_return_null=1"
}

# What the generated graphs lack.
_OTHERS = [
    """(float[2] x, int64 n = {3}) => (y, z) { y, z = Loop(n, , x) <body = b (int64 i, bool c,
        float[2] v) => (bool d, float[2] w, float[2] u)
        { d = Identity(c) w = Neg(v) u = Exp(v) }> }""",
    """(float[2] x, bool c = {1}) => (y) { y = If(c) <then_branch = t () => (a) { a = Relu(x) },
        else_branch = e () => (b) { b = Neg(x) }> }""",
    """(float[4,3] x) => (y) { s = SplitToSequence(x) t = SequenceMap(s) <body = b (float[1,3] a)
        => (float[1,3] b) { b = Abs(a) }> y = ConcatFromSequence<axis = 0>(t) }""",
    """(string[2] x = {"a b", "c"}) => (y, n) { t = StringConcat(x, x) y, n = StringSplit(t) }""",
    """(float[6] x, int64[1] k = {2}) => (u, z)
        { v, i = TopK(x, k) u = Unique(v) z = NonZero(i) }""",
    """(float[2,1,3] x, float[1,8,3] w, float[1,8,2] r) => (y)
        { y = LSTM<hidden_size = 2>(x, w, r) }""",
    """(float[3,4] x) => (y) { q, s, z = DynamicQuantizeLinear(x) t = Transpose(q)
        y = MatMulInteger(q, t, z, z) }""",
]


def _call(program, *words):
    support.require("LANNER_BUILD" in os.environ, "the fuzz programs are in a build folder")
    path = Path(os.environ["LANNER_BUILD"], "tests", "fuzz", program)
    done = subprocess.run(
        [path, *words], env=_ENVIRONMENT, capture_output=True, errors="replace", timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr[-4000:]
    return [int(number) for number in done.stdout.split()]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    for seed in range(24):
        g = Recipe.draw(seed)._replace(shape=(1, 4, 3, 3)[: 2 + seed % 3], free=0).draft()
        seeds.write(folder, f"graph{seed}", g.model(np.float32), g.feeds(np.float32))
    for index, graph in enumerate(_OTHERS):
        seeds.write(folder, f"other{index}", support.build(graph), {})
    return folder


@pytest.mark.parametrize("target", seeds.TARGETS)
def test_mutants_are_taken_or_refused(folder, target):
    files = sorted((folder / target).iterdir())
    mutations = 3000 // len(files)
    taken, mutants_taken = _call("fuzz_replay", target, str(mutations), *files)
    assert taken == len(files)
    assert 0 < mutants_taken < mutations * len(files)


def test_each_allocation_may_fail(folder):
    files = sorted([*(folder / "run").glob("other?"), *(folder / "run").glob("graph?")])
    (failed,) = _call("fuzz_starve", *files, folder / "text" / "other0")
    assert failed > 20 * len(files)
