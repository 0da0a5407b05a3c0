"""Lists what programs may rely on: the C library's symbols, the Python names and the flags.

python -m tests.public.surface > tests/public/surface.txt
"""

import enum
import importlib
import inspect
import os
import re
import subprocess
from pathlib import Path

from tests import support

_MODULES = ("lanner", "lanner.nn", "lanner.backend", "lanner.ray")

# Users are given these and do not make them, and Python's own machinery calls the rest.
_NOT_FOR_USERS = re.compile(
    r"\.(Dim|Node|Value|NodeArg|OrtValue|ModelMetadata|QuantizationReport|BackendRep)\.__init__"
    r"|__(copy|reduce|repr|setattr|delattr|getstate|setstate)__"
)


def _output(*words):
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    return subprocess.run(words, capture_output=True, text=True, check=True, env=environment).stdout


def _symbols():
    (library,) = Path(os.environ["LANNER_BUILD"]).glob("lib/liblanner.so")
    listing = _output("nm", "--dynamic", "--defined-only", library)
    names = [line.split()[-1] for line in listing.splitlines()]
    is_counting = "__gcov_master" in names  # Then gcov's own symbols are there too.
    return [f"c {name}" for name in names if name.startswith("lnr_") or not is_counting]


def _parameters(function):
    """Names, kinds and which have defaults, but not types."""
    parameters = [
        each.replace(
            annotation=each.empty, default=each.empty if each.default is each.empty else ...
        )
        for each in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(parameters)).replace("Ellipsis", "...")


def _describe(name, thing):
    yield f"python {name}{_parameters(thing) if inspect.isfunction(thing) else ''}"
    if not inspect.isclass(thing):
        return
    ours = [base for base in thing.__mro__ if base.__module__.startswith("lanner")]
    members = {key for base in ours for key in [*vars(base), *inspect.get_annotations(base)]}
    for key in thing.__members__ if issubclass(thing, enum.Enum) else members:
        member = getattr(thing, key, None)
        is_our_method = inspect.isfunction(member) and member.__module__.startswith("lanner")
        if not key.startswith("_") or (key.endswith("__") and is_our_method):
            yield from _describe(f"{name}.{key}", getattr(member, "__func__", member))


def _names(module_name):
    module = importlib.import_module(module_name)
    for name, thing in vars(module).items():
        is_ours = getattr(thing, "__module__", "").startswith("lanner")
        is_own = module_name == "lanner" or getattr(thing, "__module__", "") == module_name
        if is_ours and is_own and not name.startswith("_"):
            yield from _describe(f"{module_name}.{name}", thing)


def _flags():
    for command in re.findall(r"^  ([a-z]+) ", _output(support.COMMAND, "--help"), re.MULTILINE):
        yield f"command {command}"
        usage = "" if command == "serve" else _output(support.COMMAND, command, "--help")
        for flag in re.findall(r"^  (--[a-z-]+)", usage, re.MULTILINE):
            yield f"command {command} {flag}"


def surface():
    names = [line for name in _MODULES for line in _names(name) if not _NOT_FOR_USERS.search(line)]
    return sorted({*_symbols(), *names, *_flags()})


if __name__ == "__main__":
    print(*surface(), sep="\n")
