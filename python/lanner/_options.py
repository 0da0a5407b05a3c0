"""ONNX Runtime's session options, and the engine's settings that they stand for."""

import enum
import operator
from collections.abc import Callable
from typing import Any, Self

from lanner._operators import UserOperator


class GraphOptimizationLevel(enum.IntEnum):
    """How far a model is rewritten. The levels above BASIC all mean every rewrite."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """Has no effect: nodes run one after another, each on several threads."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    """Has no effect."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


class SessionOptions:
    """Settings for `InferenceSession`. Only the first four have an effect."""

    intra_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"

    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    inter_op_num_threads: int = 0
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    optimized_model_filepath: str = ""
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True

    def __init__(self) -> None:
        self._entries: dict[str, str] = {}
        self._sizes: dict[str, int] = {}
        self._operators: tuple[UserOperator, ...] = ()

    def __setattr__(self, name: str, value: object) -> None:
        """Refuse a misspelt option or a wrong type on the line that sets it."""
        if not name.startswith("_"):
            value = _conform_option(name, value)
        super().__setattr__(name, value)

    def __copy__(self) -> Self:
        duplicate = object.__new__(type(self))
        vars(duplicate).update(vars(self), _entries=dict(self._entries), _sizes=dict(self._sizes))
        return duplicate

    def add_operator(
        self,
        name: str,
        rule: Callable[..., Any],
        kernel: Callable[..., Any],
        *,
        sized_by_data: bool = False,
    ) -> None:
        """Add an operator of your own, such as "com.example.Repeat", to later sessions.

        Both functions take a node's inputs by position and its attributes by keyword. `rule` takes
        and gives (dtype, shape) pairs, and `kernel` arrays. With `sized_by_data`, the rule may give
        None for the sizes that only the kernel can tell.
        """
        if not isinstance(name, str) or not callable(rule) or not callable(kernel):
            raise TypeError(
                f"an operator is a name and two functions, but got {(name, rule, kernel)!r}"
            )
        self._operators += (UserOperator(name, rule, kernel, bool(sized_by_data)),)

    def add_free_dimension_override_by_name(self, name: str, size: int, /) -> None:
        """Fix the inputs' free sizes of this name, if there are any."""
        self._sizes[name] = operator.index(size)

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int, /) -> None:
        """The same for a denotation, such as "DATA_BATCH"."""
        self._sizes[denotation.upper()] = operator.index(size)

    def add_session_config_entry(self, key: str, value: str, /) -> None:
        """Store a setting. Of ONNX Runtime's, only "session.disable_cpu_ep_fallback" counts."""
        if not isinstance(key, str) or not isinstance(value, str):
            raise TypeError(f"a config entry is two strings, but got {key!r} and {value!r}")
        if not key:
            raise RuntimeError("the key of a config entry is empty")
        self._entries[key] = value

    def get_session_config_entry(self, key: str, /) -> str:
        """Return what `add_session_config_entry` stored."""
        if key not in self._entries:
            raise RuntimeError(f'the session options have no config entry "{key}"')
        return self._entries[key]


class RunOptions:
    """Settings for runs. Only `terminate` has an effect."""

    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False

    def __init__(self) -> None:
        self._flag = bytearray(1)  # Runs read it without the GIL.
        self._entries: dict[str, str] = {}

    @property
    def terminate(self) -> bool:
        """While this is set, each run that has these options stops before its next step."""
        return bool(self._flag[0])

    @terminate.setter
    def terminate(self, value: bool) -> None:
        self._flag[0] = bool(value)

    def add_run_config_entry(self, key: str, value: str, /) -> None:
        """Store a setting."""
        self._entries[key] = value

    def get_run_config_entry(self, key: str, /) -> str:
        """Return what `add_run_config_entry` stored."""
        if key not in self._entries:
            raise RuntimeError(f'the run options have no config entry "{key}"')
        return self._entries[key]


def terminate_flag(options: RunOptions | None) -> bytearray | None:
    """Return what the extension watches."""
    if not isinstance(options, RunOptions | None):
        raise TypeError(f"run_options is of type {type(options).__name__}, but must be RunOptions")
    return options._flag if options else None


def _conform_option(name: str, value: object) -> object:
    if name not in SessionOptions.__annotations__:
        raise AttributeError(f'SessionOptions has no option "{name}"')
    expected = type(getattr(SessionOptions, name))
    if isinstance(value, expected):
        return value
    if expected is int and hasattr(value, "__index__"):
        return operator.index(value)
    if expected is bool and hasattr(value, "__bool__"):
        return bool(value)
    raise TypeError(f"{name} must be of type {expected.__name__}, but got {value!r}")


def may_fall_back(options: SessionOptions) -> bool:
    """Tell whether the CPU may run what the session's provider does not."""
    return options._entries.get("session.disable_cpu_ep_fallback") != "1"


def engine_settings(options: SessionOptions) -> dict[str, str]:
    """Return the settings of `lnr_options_set` that `options` stand for."""
    levels = {
        GraphOptimizationLevel.ORT_DISABLE_ALL: "none",
        GraphOptimizationLevel.ORT_ENABLE_BASIC: "basic",
    }
    return {
        # ONNX Runtime takes a negative count as the default too.
        "threads": f"{max(options.intra_op_num_threads, 0):d}",
        "optimize": levels.get(options.graph_optimization_level, "all"),
        "winograd": "off" if options._entries.get("lanner.disable_winograd") == "1" else "on",
        "weights": "shared" if options._entries.get("lanner.share_weights") == "1" else "private",
        "fallback": "allow" if may_fall_back(options) else "forbid",
        **{f"size.{name}": f"{size:d}" for name, size in options._sizes.items()},
    }
