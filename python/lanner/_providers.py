"""ONNX Runtime's execution providers, which stand for the engine's back ends."""

import os
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from lanner import _native
from lanner._errors import EPFail, Fail, InvalidArgument

Providers: TypeAlias = Sequence[str | tuple[str, dict[Any, Any]]]
ProviderOptions: TypeAlias = Sequence[dict[Any, Any]]

CPU = "CPUExecutionProvider"
_HOST = (CPU, "ReferenceExecutionProvider")

# The options that the engine knows, under its names. The others are for the device's back end.
_SETTINGS = {"tune": "tune", "cache": "cache", "algorithm": "algorithm", "use_tf32": "device.tf32"}
# How the engine spells each switch's positions, off and on.
_SWITCHES = {"tune": ("off", "on"), "use_tf32": ("0", "1")}
_POSITIONS = {"0": 0, "false": 0, "off": 0, "1": 1, "true": 1, "on": 1}


class Choice(NamedTuple):
    """The provider that runs a session."""

    provider: str
    options: dict[str, str]  # Those in effect.
    settings: dict[str, str]  # What they stand for, as `lnr_options_set` takes it.


def get_available_providers() -> list[str]:
    """Return the providers that have an accelerator on this machine, and then the host's.

    Some programs take the first, or pass on all of them, so none that is slower precedes the CPU.
    """
    backends = _native.backends()
    return [*(provider for provider, name in backends if _has_accelerator(name)), *_HOST]


def get_all_providers() -> list[str]:
    """Return every provider that Lanner has, whether or not it has a device."""
    return [*(provider for provider, _ in _native.backends() if provider not in _HOST), *_HOST]


def get_device() -> str:
    """Return "GPU" if a provider has an accelerator, and otherwise "CPU"."""
    return "CPU" if get_available_providers()[0] == CPU else "GPU"


def register_execution_provider_library(name: str, path: str | os.PathLike[str], /) -> None:
    """Load a plug-in. It names its provider itself, so `name` has no effect."""
    _native.plugin_load(os.fsencode(path))


def choose_provider(
    providers: Providers | None, options: ProviderOptions | None, may_fall_back: bool
) -> Choice:
    """Return the first of `providers` that has a device, or else the CPU, and warn of the missing.

    The drivers of those after it stay closed.
    """
    wanted: dict[str, dict[str, str]] = {}
    for name, given in _entries(providers, options):
        if name in wanted:
            warnings.warn(f"Duplicate provider '{name}' encountered, ignoring.", stacklevel=3)
        wanted.setdefault(name, given)
    if not may_fall_back and CPU in wanted:
        raise InvalidArgument(
            f"the providers include {CPU}, but session.disable_cpu_ep_fallback forbids it"
        )

    backends = dict(_native.backends())
    choice, missing = None, {}
    for name, given in wanted.items():
        try:
            if name not in backends:
                raise EPFail("Lanner has no such provider")
            choice = choice or _choose(name, backends[name], given)
        except EPFail as error:
            missing[name] = error
    if not choice and not may_fall_back:
        reasons = "; ".join(f"{name} is missing: {error}" for name, error in missing.items())
        raise Fail(
            "fallback to CPU EP has been explicitly disabled by session.disable_cpu_ep_fallback, "
            f"but {reasons or 'no other provider was given'}"
        )
    for name, reason in missing.items():
        # Programs filter this warning by ONNX Runtime's words.
        warnings.warn(
            f"Specified provider '{name}' is not in available provider names. "
            f"Available providers: '{', '.join(get_available_providers())}'. The reason: {reason}",
            stacklevel=3,
        )
    return choice or _choose(CPU, backends[CPU], {})


def _has_accelerator(backend: str) -> bool:
    try:
        return _native.device_property(_native.device_find(backend), "kind") == "accelerator"
    except Fail:
        return False


def _choose(provider: str, backend: str, options: dict[str, str]) -> Choice:
    if provider in _HOST:
        return Choice(provider, {}, {"device": backend})
    wanted = f"{backend}:{options['device_id']}" if "device_id" in options else backend
    device = _native.device_property(_native.device_find(wanted), "name")
    settings = dict(_setting(key, value) for key, value in options.items() if key != "device_id")
    in_effect = options | {"device_id": device.partition(":")[2]}
    return Choice(provider, in_effect, settings | {"device": device})


def _setting(key: str, value: str) -> tuple[str, str]:
    if key in _SWITCHES:
        if value.lower() not in _POSITIONS:
            raise InvalidArgument(f'the provider option "{key}" is "{value}", but must be 0 or 1')
        value = _SWITCHES[key][_POSITIONS[value.lower()]]
    return _SETTINGS.get(key, f"device.{key}"), value


def _entries(
    providers: Providers | None, options: ProviderOptions | None
) -> list[tuple[str, dict[str, str]]]:
    """Check the form of the arguments, and pair each name with its options as text."""
    if providers is None:
        return []
    entries: list[object] = [providers] if isinstance(providers, str) else list(providers)
    if options is not None:
        if len(options) != len(entries):
            raise ValueError(
                f"got {len(entries)} providers, but provider_options for {len(options)}"
            )
        entries = list(zip(entries, options, strict=True))
    pairs: list[tuple[str, dict[str, str]]] = []
    for entry in entries:
        match entry:
            case str(name):
                pairs.append((name, {}))
            case (str(name), dict(given)):
                pairs.append((name, {str(key): str(value) for key, value in given.items()}))
            case _:
                raise ValueError(
                    f"a provider is a name, with or without one dict of options, but got {entry!r}"
                )
    return pairs
