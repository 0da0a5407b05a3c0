"""Defines the work that a row gives an engine: an endless, seeded stream of calls.

Every engine takes the same number of steps along the same stream, so their times compare even
where the calls differ from one another.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from bench import inputs
from bench.engines import InferenceSession, Session, Tensors

# Makes the stream's next call, and returns the tensors on which the engines must agree.
Step = Callable[[Session], Tensors]


class Workload(Protocol):
    @property
    def steps_per_run(self) -> int:
        """How many steps make up the unit of work whose time is reported."""

    @property
    def checked_steps(self) -> int:
        """How many opening steps are compared, and so warm the engine up: whole runs."""

    def start(self) -> Step:
        """Makes the inputs, off the clock, and returns a stream at its beginning."""


@dataclass(frozen=True)
class Images:
    """The same batch of images on every call."""

    batch: int = 1
    size: int = 224
    steps_per_run = 1
    checked_steps = 4  # Later calls reuse the memory and the plans that the first one made.

    def start(self) -> Step:
        shape = (self.batch, 3, self.size, self.size)
        feeds = {"input": np.random.default_rng(0).standard_normal(shape, dtype=np.float32)}
        return lambda session: session.run(feeds)


class Repeated:
    """The same feeds on every call, made by a function of `bench.inputs` for these sizes."""

    steps_per_run = 1
    checked_steps = 2

    def __init__(self, make_feeds: Callable[..., Tensors], *sizes: int) -> None:
        self._make_feeds = make_feeds
        self._sizes = sizes

    def __repr__(self) -> str:
        return f"{self._make_feeds.__name__}{self._sizes}"

    def start(self) -> Step:
        feeds = self._make_feeds(*self._sizes)
        return lambda session: session.run(feeds)


@dataclass(frozen=True)
class Listening:
    """Silero's stream: 32 ms of audio a call, with the end and the state of the last call."""

    rate: int
    batch: int = 1
    steps_per_run = 1
    checked_steps = 64

    def start(self) -> Step:
        chunk, context = self.rate * 32 // 1000, self.rate * 4 // 1000
        audio = inputs.voice(self.batch, context + self.checked_steps * chunk, self.rate)
        starts = range(0, self.checked_steps * chunk, chunk)
        windows = itertools.cycle([audio[:, at : at + context + chunk].copy() for at in starts])
        feeds: Tensors = {
            "state": np.zeros((2, self.batch, 128), dtype=np.float32),
            "sr": np.array(self.rate, dtype=np.int64),
        }

        def step(session: Session) -> Tensors:
            outputs = session.run(feeds | {"input": next(windows)})
            feeds["state"] = outputs["stateN"]
            return outputs

        return step


@dataclass(frozen=True)
class Sentences:
    """Sentences for a BERT encoder, which go through every one of `lengths` before repeating."""

    lengths: tuple[int, ...]
    batch: int = 1
    checked_steps: int = 8
    steps_per_run = 1

    def start(self) -> Step:
        generator = np.random.default_rng(0)
        # Whole words of BERT's vocabulary, past its special and unused tokens.
        words = generator.integers(2000, 30000, (self.batch, max(self.lengths)), dtype=np.int64)
        lengths = itertools.cycle(generator.permutation(self.lengths).tolist())

        def step(session: Session) -> Tensors:
            tokens = np.ascontiguousarray(words[:, : next(lengths)])
            return session.run(
                {
                    "input_ids": tokens,
                    "attention_mask": np.ones_like(tokens),
                    "token_type_ids": np.zeros_like(tokens),
                }
            )

        return step


@dataclass(frozen=True)
class Generation:
    """Greedy decoding, a token a step, which starts over from the prompt after `new_tokens`."""

    prompt: tuple[int, ...]
    new_tokens: int

    @property
    def steps_per_run(self) -> int:
        return self.new_tokens

    @property
    def checked_steps(self) -> int:
        return self.new_tokens

    def start(self) -> Step:
        return _Decoder(self).step


@dataclass(frozen=True)
class NextToken:
    """One token after `past_length` others: the first step fills the cache that all steps read."""

    text: tuple[int, ...]  # Repeated as often as it takes.
    past_length: int
    steps_per_run = 1
    checked_steps = 3

    def start(self) -> Step:
        tokens = np.resize(np.array(self.text, dtype=np.int64), (1, self.past_length + 1))
        past: Tensors = {}

        def step(session: Session) -> Tensors:
            if not past:
                _, cache = decode(session, tokens[:, :-1], empty_cache(session))
                # Copied, since an engine may reuse the memory of its outputs.
                past.update({name: tensor.copy() for name, tensor in cache.items()})
            return {"logits": decode(session, tokens[:, -1:], past)[0]}

        return step


@dataclass(frozen=True)
class Conversation:
    """Seeded tokens, one a step from an empty cache, which a `lanner.State` holds."""

    steps_per_run: int

    @property
    def checked_steps(self) -> int:
        return self.steps_per_run

    def start(self) -> Step:
        tokens = np.random.default_rng(0).integers(40000, size=(self.steps_per_run, 1, 1))
        positions = itertools.cycle(range(self.steps_per_run))
        state: Any = None

        def step(session: Session) -> Tensors:
            nonlocal state
            if (position := next(positions)) == 0:
                state = cast(InferenceSession, session).carry_cache()
            return {"logits": state.run(None, _token_feeds(tokens[position], position))[0]}

        return step


class _Decoder:
    """The state of one stream of generations: the tokens to feed next, and the cache."""

    def __init__(self, generation: Generation) -> None:
        self._generation = generation
        self._steps = 0
        self._tokens: NDArray[Any] = np.empty((1, 0), dtype=np.int64)
        self._past: Tensors = {}

    def step(self, session: Session) -> Tensors:
        if self._steps % self._generation.new_tokens == 0:
            self._tokens = np.array([self._generation.prompt], dtype=np.int64)
            self._past = empty_cache(session)
        self._steps += 1
        logits, self._past = decode(session, self._tokens, self._past)
        self._tokens = logits[:, -1:].argmax(axis=-1).astype(np.int64)
        return {"logits": logits, "token": self._tokens}


def empty_cache(session: Session) -> Tensors:
    return {
        name: np.zeros((1, shape[1], 0, shape[3]), "f2" if session.takes_halves() else "f4")
        for name, shape in session.input_shapes().items()
        if name.startswith("past_key_values.")
    }


def _token_feeds(tokens: NDArray[Any], past_length: int) -> Tensors:
    length = past_length + tokens.shape[1]
    return {
        "input_ids": tokens,
        "attention_mask": np.ones((1, length), dtype=np.int64),
        "position_ids": np.arange(past_length, length, dtype=np.int64)[np.newaxis],
    }


def decode(session: Session, tokens: NDArray[Any], past: Tensors) -> tuple[NDArray[Any], Tensors]:
    """Returns the logits of tokens that follow those in the cache, and the longer cache."""
    outputs = session.run(_token_feeds(tokens, next(iter(past.values())).shape[2]) | past)
    cache = {name: outputs[name.replace("past_key_values", "present")] for name in past}
    return outputs["logits"], cache
