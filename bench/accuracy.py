"""Measures how far a quantised file's outputs are from the float32 model's, on two engines.

Unlike a race, this runs the engines in the calling process.
"""

import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.engines import ENGINES, Session
from bench.models import ensure_model
from bench.quantizers import images
from bench.results import Accuracy
from bench.rows import SMOLLM2_PROMPT, Row
from bench.workloads import Sentences, decode, empty_cache

# Enough that the ratio of two errors, each of which turns on many roundings, is steady.
_SENTENCES, _IMAGES, _TOKENS = 32, 48, 128

_Rows = NDArray[np.float64]


def _load(engine: str, model: str) -> Session:
    module = importlib.import_module(ENGINES[engine].module)
    return ENGINES[engine].load(module, ensure_model(model), 0, True)


def _embeddings(session: Session) -> Iterator[NDArray[Any]]:
    step = Sentences(tuple(range(16, 16 + 2 * _SENTENCES, 2))).start()
    for _ in range(_SENTENCES):
        yield step(session)["last_hidden_state"][0]


def _class_logits(session: Session) -> Iterator[NDArray[Any]]:
    for feeds in images(_IMAGES, 2 * _IMAGES):  # None of these was calibrated on.
        yield session.run(feeds)["logits"]


def _sample_text(session: Session) -> NDArray[np.int64]:
    """What the model itself might write, so that its distributions are those of real text."""
    generator = np.random.default_rng(0)
    text, past = [*SMOLLM2_PROMPT], empty_cache(session)
    fresh = np.array([text])
    while len(text) < _TOKENS:
        logits, past = decode(session, fresh, past)
        text.append(int(np.argmax(logits[0, -1] + generator.gumbel(size=logits.shape[-1]))))
        fresh = np.array([text[-1:]])
    return np.array([text])


def _token_logits(session: Session, text: NDArray[np.int64]) -> Iterator[NDArray[Any]]:
    """Half as a prompt and half a token at a time, since those have different kernels."""
    past = empty_cache(session)
    for tokens in np.split(text, range(_TOKENS // 2, _TOKENS), axis=1):
        logits, past = decode(session, tokens, past)
        yield logits[0]


def cosine_distance(found: _Rows, exact: _Rows) -> float:
    lengths = np.linalg.norm(found, axis=1) * np.linalg.norm(exact, axis=1)
    return float(np.mean(1 - np.sum(found * exact, axis=1) / lengths))


def kl_divergence(found: _Rows, exact: _Rows) -> float:
    ours, theirs = (each - np.logaddexp.reduce(each, 1, keepdims=True) for each in (found, exact))
    return float(np.mean(np.sum(np.exp(theirs) * (theirs - ours), axis=1)))


@dataclass(frozen=True)
class _Trial:
    outputs: Callable[[Session], Iterator[NDArray[Any]]]
    title: str = "cosine distance"
    distance: Callable[[_Rows, _Rows], float] = cosine_distance

    def rows(self, session: Session) -> _Rows:
        return np.concatenate(list(self.outputs(session))).astype(np.float64)


def measure_accuracy(row: Row) -> Accuracy:
    assert row.original is not None
    original = _load("onnxruntime", row.original)
    if any(name.startswith("past_") for name in original.input_shapes()):
        text = _sample_text(original)
        trial = _Trial(lambda session: _token_logits(session, text), "KL divergence", kl_divergence)
    else:
        trial = _Trial(_embeddings if "input_ids" in original.input_shapes() else _class_logits)
    exact = trial.rows(original)
    ours, theirs = (
        trial.distance(trial.rows(_load(engine, row.model)), exact)
        for engine in ("lanner", "onnxruntime")
    )
    return Accuracy(row.title, trial.title, ours, theirs)
