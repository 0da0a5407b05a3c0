"""`InferenceSession`, which loads and runs a model as ONNX Runtime's does."""

import copy
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from lanner import _native
from lanner._arguments import conform_feeds, conform_names
from lanner._dtypes import ValueType, type_name
from lanner._graph import Graph, Snapshot
from lanner._io_binding import IOBinding
from lanner._options import SessionOptions, engine_settings, may_fall_back
from lanner._ort_value import OrtValue
from lanner._providers import CPU, Choice, ProviderOptions, Providers, choose_provider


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
        self._choice = choose_provider(providers, provider_options, may_fall_back(self._options))
        self._load(self._choice)

    def _load(self, choice: Choice) -> None:
        settings = engine_settings(self._options) | choice.settings
        operators = [operator.raw() for operator in self._options._operators]
        if isinstance(self._model, Snapshot):
            self._engine = self._model.prepare(settings, operators)
        else:
            self._engine = _native.Session(self._model, settings, operators)
        if warning := self._engine.property("warning"):
            warnings.warn(warning, stacklevel=3)
        inputs = self._engine.inputs()
        self._input_types = {name: levels for name, levels, _, _ in inputs}
        self._inputs = [NodeArg(*port[:3]) for port in inputs if not port[3]]
        self._initializers = [NodeArg(*port[:3]) for port in inputs if port[3]]
        self._outputs = [NodeArg(*port[:3]) for port in self._engine.outputs()]
        self._output_types = {port.name: port._levels for port in self._outputs}

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, object],
        run_options: None = None,
    ) -> list[Any]:
        """Compute the named outputs, or all of them if none is named."""
        _refuse_run_options(run_options)
        results = self._engine.run(output_names, input_feed, None)
        return self._run_conformed(output_names, input_feed, None) if results is None else results

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: None = None,
    ) -> list[OrtValue]:
        """Like `run`, but give OrtValues. They are on the host: `io_binding` can place them."""
        _refuse_run_options(run_options)
        names = conform_names(output_names, self._output_types) or [
            port.name for port in self._outputs
        ]
        return self._run_values(names, input_dict_ort_values, None)

    def io_binding(self) -> IOBinding:
        """Return an empty binding for `run_with_iobinding`."""
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: None = None) -> None:
        """Compute the bound outputs from the bound inputs."""
        _refuse_run_options(run_options)
        if iobinding._session is not self:
            raise ValueError("the IOBinding belongs to another session")
        iobinding._run()

    def _run_values(
        self, names: list[str], feeds: Mapping[str, OrtValue], places: list[Any] | None
    ) -> list[OrtValue]:
        held = {name: getattr(value, "_held", value) for name, value in feeds.items()}
        results = self._engine.run(names, held, places)
        if results is None:
            results = self._run_conformed(names, feeds, places)
        types = [self._output_types[name] for name in names]
        return [OrtValue(result, levels) for result, levels in zip(results, types, strict=True)]

    def _run_conformed(
        self, names: Sequence[str] | None, feeds: Mapping[str, object], places: list[Any] | None
    ) -> list[Any]:
        names = conform_names(names, self._output_types)
        results = self._engine.run(names, self._conform(feeds), places)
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
        """Return the provider that runs the model, and then the CPU, which runs what it leaves."""
        return list(self.get_provider_options())

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """Return the options in effect for each of the session's providers."""
        return {self._choice.provider: dict(self._choice.options), CPU: {}}

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        """Choose other providers. This loads the model again if its device or options change."""
        choice = choose_provider(providers, provider_options, may_fall_back(self._options))
        if choice.settings != self._choice.settings:
            self._load(choice)
        self._choice = choice


def _refuse_run_options(run_options: object) -> None:
    if run_options is not None:
        raise TypeError("run_options must be None")
