"""Brings a run's arguments into the form that the extension takes, or says what is wrong with them.

Only calls that the extension has declined come here, so none of this is on the usual path.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanner._dtypes import (
    MAP,
    NUMPY_DTYPES,
    OPTIONAL,
    SEQUENCE,
    STRING,
    ValueType,
    dense_array,
    type_name,
)
from lanner._errors import Fail, InvalidArgument
from lanner._ort_value import OrtValue

_MOST_NAMES_SHOWN = 12
_PLAIN_DATA = (list, tuple, int, float)


def conform_names(names: Iterable[str] | None, outputs: Collection[str]) -> list[str] | None:
    """Return `names` as a list of plain strings, each of which is among `outputs`."""
    if names is None:
        return None
    if isinstance(names, str):
        raise TypeError(f"output_names is a str, but must be a list or None: pass [{names!r}]")
    wanted = [_conform_name(name, "output") for name in names]
    for name in wanted:
        if name not in outputs:
            raise InvalidArgument(f'the model has no output "{name}": it has {_quote(outputs)}')
    return wanted


def conform_feeds(
    feeds: Mapping[str, object], types: Mapping[str, ValueType], undefaulted: Collection[str]
) -> dict[str, object]:
    """Return `feeds` as values of the `types` that the inputs have."""
    if not hasattr(feeds, "items"):
        raise TypeError(f"input_feed is {_kind(feeds)}, but must be a dict from names to arrays")
    given = {_conform_name(name, "input"): value for name, value in feeds.items()}
    required = [name for name in undefaulted if types[name][0] != OPTIONAL]
    if missing := [name for name in required if name not in given]:
        raise ValueError(f"the model needs {_quote(missing)}, but the feed holds {_quote(given)}")
    for name in required:
        if given[name] is None:
            raise Fail(f'input "{name}" is None, but the model needs a {_noun(types[name])}')
    values = {}
    for name, value in given.items():
        if name not in types and value is not None:
            raise InvalidArgument(f'the model has no input "{name}": it has {_quote(types)}')
        if name in types and isinstance(value, OrtValue) and value._feeds(types[name]):
            values[name] = value._held
        elif name in types and (value is not None or types[name][0] == OPTIONAL):
            values[name] = _conform_value(f'input "{name}"', value, types[name])
    return values


def conform_strings(what: str, value: object) -> NDArray[Any]:
    """Return `value` as a dense array of bytes objects. `what` names it in a message."""
    array = np.array(value, object)
    encoded = []
    for item in array.flat:
        if not isinstance(item, str | bytes):
            raise InvalidArgument(f"{what} has an element {_kind(item)}, but must hold strings")
        try:
            encoded.append(item.encode(errors="surrogateescape") if isinstance(item, str) else item)
        except UnicodeEncodeError as error:
            raise InvalidArgument(f"{what} cannot be written as UTF-8: {error}") from None
    return np.array(encoded, object).reshape(array.shape)


def _conform_name(name: object, role: str) -> str:
    if isinstance(name, bytes):
        return name.decode(errors="surrogateescape")
    if not isinstance(name, str):
        raise TypeError(f"the name of an {role} must be a str, but one is {_kind(name)}")
    return str.__str__(name)  # Unlike str(name), this is the text even of an enum's member.


def _conform_value(what: str, value: object, levels: ValueType) -> object:
    outer, *inner = levels
    if isinstance(value, OrtValue):
        value = value._on_host()
    if outer == OPTIONAL:
        return None if value is None else _conform_value(what, value, inner)
    if outer == SEQUENCE and isinstance(value, list | tuple):
        return [
            _conform_value(f"item {index} of {what}", item, inner)
            for index, item in enumerate(value)
        ]
    if outer == MAP and isinstance(value, Mapping):
        keys = _conform_vector(f"the list of keys of {what}", list(value), inner[0])
        return keys, _conform_vector(f"the list of values of {what}", [*value.values()], inner[1])
    if outer in (SEQUENCE, MAP):
        form = "dict" if outer == MAP else "list"
        raise InvalidArgument(
            f"{what} is {_kind(value)}, but the model takes {type_name(levels)}: pass a {form}"
        )
    if outer == STRING:
        return conform_strings(what, value)
    return _conform_array(what, value, NUMPY_DTYPES[outer])


def _conform_vector(what: str, items: list[object], dtype: int) -> object:
    vector = _conform_value(what, items, [dtype])
    if np.asarray(vector).ndim != 1:
        raise InvalidArgument(f"{what} holds arrays, but must hold scalars")
    return vector


def _conform_array(what: str, value: object, dtype: np.dtype[Any]) -> NDArray[Any]:
    # Python's own numbers have no fixed width, so they alone take on the model's type.
    if isinstance(value, _PLAIN_DATA) and not isinstance(value, np.generic):
        try:
            return np.array(value, dtype)
        except (ValueError, TypeError, OverflowError) as error:
            raise RuntimeError(f"{what} cannot be made a {dtype} array: {error}") from error
    array = np.asarray(value)
    if array.dtype.kind in "OSU" and not isinstance(value, np.ndarray):
        raise RuntimeError(f"{what} is {_kind(value)}, but must be an array or a list")
    if array.dtype != dtype and array.dtype != dtype.newbyteorder():
        package = dtype.type.__module__
        raise InvalidArgument(
            f"{what} is {array.dtype.name}, but the model takes {dtype}: "
            f"convert it with .astype({package}.{dtype.type.__name__})"
        )
    return dense_array(array, dtype)


def _noun(levels: ValueType) -> str:
    return {SEQUENCE: "sequence", MAP: "map"}.get(levels[0], "tensor")


def _kind(value: object) -> str:
    return f"of type {type(value).__name__}"


def _quote(names: Collection[str]) -> str:
    shown = ", ".join(f'"{name}"' for name in list(names)[:_MOST_NAMES_SHOWN])
    hidden = len(names) - _MOST_NAMES_SHOWN
    return f"{shown} and {hidden} more" if hidden > 0 else shown or "none"
