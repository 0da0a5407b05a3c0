"""`InferenceSession`, which loads and runs a model as ONNX Runtime's does."""

import copy
import os
from collections.abc import Mapping, Sequence
from typing import Any

from lanner import _native
from lanner._arguments import conform_feeds, conform_names
from lanner._dtypes import ValueType, type_name
from lanner._graph import Graph, Snapshot
from lanner._options import SessionOptions, engine_settings
from lanner._providers import DEVICES, ProviderOptions, Providers, choose_providers


class NodeArg:
    """An input or output of a model."""

    def __init__(self, name: str, levels: ValueType, shape: Sequence[int | str | None]) -> None:
        self._name = name
        self._levels = levels
        self._shape = shape

    @property
    def name(self) -> str:
        """The name by which `run` knows it."""
        return self._name

    @property
    def type(self) -> str:
        """ONNX's name for the type, such as "tensor(float)" or "seq(tensor(int64))"."""
        return type_name(self._levels)

    @property
    def shape(self) -> list[int | str | None]:
        """Each axis's size, or its name or None if it is free. Empty if the rank is free."""
        return list(self._shape)

    def __repr__(self) -> str:
        return f"NodeArg(name={self.name!r}, type={self.type!r}, shape={self.shape!r})"


class InferenceSession:
    """A model that is ready to run, on any number of threads at once."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str] | os.PathLike[bytes] | Graph,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        **kwargs: object,
    ) -> None:
        """Load a model from a path, its bytes, or a graph as it is now. Ignore other keywords."""
        if not isinstance(path_or_bytes, str | bytes | os.PathLike | Graph):
            kind = type(path_or_bytes).__name__
            raise TypeError(f"the model is of type {kind}, but must be a path, bytes or a Graph")
        if not isinstance(sess_options, SessionOptions | None):
            kind = type(sess_options).__name__
            raise TypeError(f"sess_options is of type {kind}, but must be a SessionOptions")
        if isinstance(path_or_bytes, os.PathLike):
            path_or_bytes = os.fsdecode(path_or_bytes)
        self._model = Snapshot(path_or_bytes) if isinstance(path_or_bytes, Graph) else path_or_bytes
        self._model_path = self._model if isinstance(self._model, str) else None
        self._options = copy.copy(sess_options or SessionOptions())
        self._providers = choose_providers(providers, provider_options)
        self._load(self._providers[0])

    def _load(self, provider: str) -> None:
        settings = engine_settings(self._options) | {"device": DEVICES[provider]}
        operators = [operator.raw() for operator in self._options._operators]
        if isinstance(self._model, Snapshot):
            self._engine = self._model.prepare(settings, operators)
        else:
            self._engine = _native.Session(self._model, settings, operators)
        inputs = self._engine.inputs()
        self._input_types = {name: levels for name, levels, _, _ in inputs}
        self._inputs = [NodeArg(*port[:3]) for port in inputs if not port[3]]
        self._initializers = [NodeArg(*port[:3]) for port in inputs if port[3]]
        self._outputs = [NodeArg(*port[:3]) for port in self._engine.outputs()]

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, object],
        run_options: None = None,
    ) -> list[Any]:
        """Compute the named outputs, or all of them if none is named."""
        if run_options is not None:
            raise TypeError("run_options must be None")
        results = self._engine.run(output_names, input_feed)
        if results is None:
            names = conform_names(output_names, {port.name: port for port in self._outputs})
            results = self._engine.run(names, self._conform(input_feed))
            assert results is not None
        return results

    def _profile(self, input_feed: Mapping[str, object]) -> list[dict[str, Any]]:
        """Run once, and describe each step of the optimised model."""
        steps = self._engine.profile(self._conform(input_feed))
        assert steps is not None
        return steps

    def _conform(self, input_feed: Mapping[str, object]) -> dict[str, object]:
        return conform_feeds(input_feed, self._input_types, [port.name for port in self._inputs])

    def get_inputs(self) -> list[NodeArg]:
        """Return the inputs that have no default value."""
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        """Return the outputs, in the order in which `run(None, ...)` gives them."""
        return list(self._outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """Return the inputs that have a default value."""
        return list(self._initializers)

    def get_session_options(self) -> SessionOptions:
        """Return a copy of the options with which the model was loaded."""
        return copy.copy(self._options)

    def get_providers(self) -> list[str]:
        """Return the session's providers. The first of them runs the model."""
        return list(self._providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """Return the options in effect for each of the session's providers."""
        return {name: {} for name in self._providers}

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        """Choose other providers. This loads the model again if the first of them changes."""
        chosen = choose_providers(providers, provider_options)
        if chosen[0] != self._providers[0]:
            self._load(chosen[0])
        self._providers = chosen
