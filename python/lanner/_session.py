"""`InferenceSession`, which loads and runs a model as ONNX Runtime's does."""

import copy
import dataclasses
import functools
import os
import traceback
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from lanner import _native
from lanner._arguments import conform_feeds, conform_names
from lanner._dtypes import ValueType, type_name
from lanner._graph import Graph, Snapshot
from lanner._io_binding import IOBinding
from lanner._options import (
    RunOptions,
    SessionOptions,
    engine_settings,
    may_fall_back,
    terminate_flag,
)
from lanner._ort_value import OrtValue
from lanner._providers import CPU, Choice, ProviderOptions, Providers, choose_provider
from lanner._trace import Trace

_NOT_PICKLED = ("_engine", "_trace")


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


@dataclasses.dataclass
class ModelMetadata:
    """What a model says of itself. A version that it leaves out is the largest int64."""

    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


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
        self._folder = (
            os.getcwd() if self._model_path and not os.path.isabs(self._model_path) else ""
        )
        self._options = copy.copy(sess_options or SessionOptions())
        self._choice = choose_provider(providers, provider_options, may_fall_back(self._options))
        self._load(self._choice)
        self._start_trace()

    def _start_trace(self) -> None:
        options = self._options
        self._trace = Trace(options.profile_file_prefix) if options.enable_profiling else None

    def __getstate__(self) -> dict[str, Any]:
        """A pickle has what it takes to load the model again: its path, its bytes or its graph."""
        state = {name: value for name, value in vars(self).items() if name not in _NOT_PICKLED}
        if isinstance(self._model, Snapshot):
            state["_model"] = self._model.to_text().encode(errors="surrogateescape")
        elif isinstance(self._model, str):
            state["_model"] = os.path.join(self._folder, self._model)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        providers = [(self._choice.provider, self._choice.options)]
        self._choice = choose_provider(providers, None, may_fall_back(self._options))
        self._load(self._choice)
        self._start_trace()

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
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Compute the named outputs, or all of them if none is named."""
        if run_options is None and self._trace is None:
            results = self._engine.run(output_names, input_feed, None, None, None, None)
            if results is not None:
                return results
        return self._run(output_names, input_feed, input_feed, None, run_options)

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, object],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Run on another thread, which then calls `callback(results, user_data, error)`.

        The error is empty, or else says why there are no results.
        """
        names, feeds = conform_names(output_names, self._output_types), self._conform(input_feed)
        terminate_flag(run_options)

        def run_and_call() -> None:
            try:
                results, problem = self._run(names, feeds, input_feed, None, run_options), ""
            except Exception as error:
                results, problem = [], str(error) or type(error).__name__
            try:
                callback(results, user_data, problem)
            except Exception:
                traceback.print_exc()  # There is no caller to raise it to.

        _executor(os.getpid()).submit(run_and_call)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        """Like `run`, but give OrtValues. They are on the host: `io_binding` can place them."""
        names = conform_names(output_names, self._output_types) or [
            port.name for port in self._outputs
        ]
        return self._run_values(names, input_dict_ort_values, None, run_options)

    def io_binding(self) -> IOBinding:
        """Return an empty binding for `run_with_iobinding`."""
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        """Compute the bound outputs from the bound inputs."""
        if iobinding._session is not self:
            raise ValueError("the IOBinding belongs to another session")
        iobinding._run(run_options)

    def _run_values(
        self,
        names: list[str],
        feeds: Mapping[str, OrtValue],
        places: list[Any] | None,
        options: RunOptions | None,
    ) -> list[OrtValue]:
        held = {name: getattr(value, "_held", value) for name, value in feeds.items()}
        results = self._run(names, held, feeds, places, options)
        types = [self._output_types[name] for name in names]
        return [OrtValue(result, levels) for result, levels in zip(results, types, strict=True)]

    def _run(
        self,
        names: Sequence[str] | None,
        usual: Mapping[str, object],
        given: Mapping[str, object],
        places: list[Any] | None,
        options: RunOptions | None,
    ) -> list[Any]:
        """Try the feeds that may be in the usual form, and then conform those that were given."""
        flag, trace = terminate_flag(options), self._trace
        steps: list[dict[str, Any]] | None = [] if trace else None
        began = trace.now() if trace else 0
        results = self._engine.run(names, usual, places, None, flag, steps)
        if results is None:
            names = conform_names(names, self._output_types)
            results = self._engine.run(names, self._conform(given), places, None, flag, steps)
        if trace and steps is not None:
            trace.add_run(began, steps)
        assert results is not None
        return results

    def _profile(self, input_feed: Mapping[str, object]) -> list[dict[str, Any]]:
        """Run once, and describe each step of the optimised model."""
        steps: list[dict[str, Any]] = []
        self._engine.run(None, self._conform(input_feed), None, None, None, steps)
        return steps

    def end_profiling(self) -> str:
        """Write the runs so far as a Chrome trace, and return its path, or "" if there is none."""
        trace, self._trace = self._trace, None
        return trace.finish() if trace else ""

    def get_profiling_start_time_ns(self) -> int:
        """Return the time since the epoch from which the trace counts, or 0 if there is none."""
        return self._trace.start_time_ns if self._trace else 0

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

    def get_modelmeta(self) -> ModelMetadata:
        """Return what the model says of itself."""
        keys = "producer", "graph_name", "domain", "description", "graph_description", "version"
        producer, name, domain, text, graph_text, version = (
            self._engine.property(key) or "" for key in keys
        )
        entries = dict(self._engine.metadata())
        return ModelMetadata(
            producer, name, domain, text, graph_text, int(version or 2**63 - 1), entries
        )

    def disable_fallback(self) -> None:
        """Do nothing: a run that fails on a device is never tried again on the CPU."""

    def enable_fallback(self) -> None:
        """Do nothing, likewise."""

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


@functools.cache
def _executor(process: int) -> Any:
    """The threads of `run_async`. A forked process has another id, and so gets its own."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(thread_name_prefix="lanner")
