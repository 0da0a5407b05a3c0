"""Holds the optimised engine to the unoptimised reference in float64, on seeded graphs.

    python -m tests.differential.race FIRST_SEED COUNT [device]

Each disagreement is shrunk, and printed as a text model. Without "device", the CPU runs every graph
on each instruction set that it has.
"""

import math
import random
import sys
from typing import NamedTuple

import numpy as np
import onnx.printer

import lanner
from tests import support
from tests.differential.draft import Draft
from tests.differential.pieces import PIECES

_MOST_ELEMENTS = 8192

# Of an output's largest magnitude. Within the first, a result is right. Past it, the result may be
# `_AMPLIFICATION` times as far off as float32's roundings move the reference. If that allows more
# than the second, the graph cancels too much to show anything, and is not counted.
_SURELY_RIGHT, _TOO_VAGUE = 4e-6, 1e-2
_AMPLIFICATION = 8
_UNDERFLOW = 1e-36


class Recipe(NamedTuple):
    """Pieces adapt to what precedes them, so a recipe with some left out is valid too."""

    shape: tuple[int, ...]
    free: int
    steps: tuple  # Each is a piece, and the seed of its choices.

    @classmethod
    def draw(cls, seed):
        rng = random.Random(seed)
        sizes = [
            rng.choice([1, 2, 3, 4, 5, 7, 8]) for _ in range(rng.choice([2, 3, 3, 4, 4, 4, 5]))
        ]
        sizes[0] = rng.choice([1, 1, 2, 3])
        sizes[rng.choice([1, -1])] = rng.choice([3, 4, 8, 16, 19, 32])
        steps = tuple((rng.choice(PIECES), rng.getrandbits(32)) for _ in range(rng.randint(2, 8)))
        return cls(tuple(sizes), rng.choice([0, 1, rng.getrandbits(5)]), steps)

    def draft(self):
        g = Draft(self.shape, self.free)
        for piece, seed in self.steps:
            g.random.seed(seed)
            x = g.pick(*g.values) if g.misses() else g.values[-1]
            y = piece(g, x) if math.prod(x.shape) <= _MOST_ELEMENTS else None
            g.values += [g.leak(y)] if y else []
        g.outputs.append(g.op("Identity", g.values[-1]).name)
        return g

    def simpler(self):
        for i in range(len(self.steps)):
            yield self._replace(steps=self.steps[:i] + self.steps[i + 1 :])
        for i, size in enumerate(self.shape):
            for smaller in sorted({1, size // 2, size - 1} - {0, size}):
                yield self._replace(shape=(*self.shape[:i], smaller, *self.shape[i + 1 :]))
        if self.free:
            yield self._replace(free=0)


def on_cpu(model):
    return dict(
        zip(
            support.instruction_sets(),
            support.on_each_set(model.SerializeToString(), threads=1),
            strict=True,
        )
    )


def on_device(model):
    return {
        support.DEVICE: support.session(model, support.DEVICE_PROVIDER, settings={"testing": "on"})
    }


def _reference(g, noise_seed=None):
    model = g.model(np.float64, noise_seed)
    return support.session(model, "ReferenceExecutionProvider", "none").run(
        None, g.feeds(np.float64)
    )


def _distance(actual, exact):
    return np.abs(actual - exact).max() if actual.shape == exact.shape else math.inf


def judge(recipe, load):
    """Give "" if all that `load` makes agree, None for a vague graph, or what is wrong."""
    g = recipe.draft()
    exact, disturbed, verdict = _reference(g), None, ""
    feeds = g.feeds(np.float32)
    for name, session in load(g.model(np.float32)).items():
        for index, actual in enumerate(session.run(None, feeds)):
            largest, error = np.abs(exact[index]).max(), _distance(actual, exact[index])
            if error <= _SURELY_RIGHT * largest + _UNDERFLOW:
                continue
            disturbed = disturbed or [_reference(g, seed) for seed in range(4)]
            bound = _AMPLIFICATION * max(_distance(each[index], exact[index]) for each in disturbed)
            if not bound <= _TOO_VAGUE * largest:
                verdict = None
            elif not error <= bound:
                return f"on {name}, output {index} is off by {error:.3g}, and may be by {bound:.3g}"
    return verdict


def _fault(recipe, load):
    try:
        return judge(recipe, load)
    except lanner.Fail as error:
        return f"it raised: {error}"


def shrink(recipe, load):
    """Make a recipe that goes wrong as small as it gets, and describe it."""
    while smaller := next((each for each in recipe.simpler() if _fault(each, load)), None):
        recipe = smaller
    text = onnx.printer.to_text(recipe.draft().model(np.float32))
    return f"With x of shape {list(recipe.shape)}, {_fault(recipe, load)}:\n{text}"


def race(seeds, load):
    """Return the number of graphs that agreed, and a report for each that did not."""
    verdicts = {seed: _fault(Recipe.draw(seed), load) for seed in seeds}
    reports = [f"Seed {s}. {shrink(Recipe.draw(s), load)}" for s in seeds if verdicts[s]]
    return list(verdicts.values()).count(""), reports


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    agreed, reports = race(range(first, first + count), on_device if sys.argv[3:] else on_cpu)
    vague = count - agreed - len(reports)
    print(*reports, f"{agreed} agreed, {len(reports)} did not, {vague} were too vague", sep="\n")
    sys.exit(bool(reports))
