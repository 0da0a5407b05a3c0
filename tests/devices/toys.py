"""The toy plug-in, and what it lets tests see of the calls that it gets."""

import ctypes
import functools

import lanner
from tests import support

PLUGIN = support.COMMAND.parent.parent / "plugins" / "toy.so"
PROVIDER = "ToyExecutionProvider"


class State(ctypes.Structure):
    """`toy_state` in toy/toy.h."""

    _fields_ = (
        ("log", ctypes.c_char * (1 << 16)),
        *((name, ctypes.c_int64) for name in ("length", "held", "lives", "capacity", "countdown")),
    )


@functools.cache
def state():
    lanner.register_execution_provider_library("toy", PLUGIN)
    return State.in_dll(ctypes.CDLL(PLUGIN), "toy")


def session(model, **arguments):
    state()
    return support.session(model, PROVIDER, **arguments)


def calls(function, *arguments):
    """Call a function, and spell the calls that the plug-in got meanwhile."""
    state().length = 0
    function(*arguments)
    return state().log[: state().length].decode()
