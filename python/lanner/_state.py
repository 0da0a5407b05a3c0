"""`State`, which carries outputs of one run to inputs of the next."""

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from lanner import _native
from lanner._arguments import conform_feeds, conform_names
from lanner._errors import InvalidArgument
from lanner._plain import encode_text
from lanner._session import InferenceSession


class State:
    """What one conversation or stream carries from run to run, such as a decoder's cache.

    A cache that the model only appends to grows in place, and is never copied. Any number of
    states share one session and its weights, but each is for one thread at a time.
    """

    __module__ = "lanner"

    def __init__(self, session: InferenceSession, carried: Mapping[str, str]) -> None:
        """Declare that each key, an output, feeds its value, an input, in the next run."""
        if not isinstance(session, InferenceSession):
            kind = type(session).__name__
            raise TypeError(f"the session is of type {kind}, but must be an InferenceSession")
        if not isinstance(carried, Mapping):
            kind = type(carried).__name__
            raise TypeError(f"carried is of type {kind}, but must be a dict of outputs to inputs")
        self._session = session
        self._carried = dict(carried)
        self._other_outputs = [name for name in session._output_types if name not in carried]
        self.reset()

    def reset(self) -> None:
        """Forget what is carried, so that the next run starts afresh."""
        outputs = [encode_text(name) for name in self._carried]
        inputs = [encode_text(name) for name in self._carried.values()]
        engine = self._session._engine
        # As a pair, since `set_providers` gives the session another engine.
        self._held = engine, _native.state_create(engine, outputs, inputs)

    @property
    def in_place(self) -> list[str]:
        """The carried outputs that grow without a copy."""
        places = enumerate(self._carried)
        return [name for at, name in places if _native.state_grows_in_place(self._held[1], at)]

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, object]
    ) -> list[Any]:
        """Compute the named outputs, or all that are not carried. A failure changes nothing.

        A carried input starts empty, or as zeros if it does not grow. Feeding it replaces what is
        held, and naming a carried output gives a copy.
        """
        engine, handle = self._held
        names = output_names or self._other_outputs
        results = engine.run(names, input_feed, None, handle, None, None)
        if results is None:
            feeds = conform_feeds(input_feed, self._session._input_types, ())
            listed = conform_names(names, self._session._output_types)
            results = engine.run(listed, feeds, None, handle, None, None)
        if results is None:
            raise InvalidArgument("an input of a state's run cannot be None")
        return results if names else []

    def __reduce__(self) -> NoReturn:
        raise TypeError("a State cannot be pickled or copied: run for its outputs, and feed those")
