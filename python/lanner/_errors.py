"""The engine's exceptions, under ONNX Runtime's names.

ONNX Runtime raises `Fail` for many faults that Lanner tells apart, so here it is the base of all
the others: a handler that was written for ONNX Runtime still catches them.
"""


class Fail(Exception):
    """A model could not be loaded or run."""


class InvalidArgument(Fail):
    """An option, a name or an input is wrong."""


class NoSuchFile(Fail):
    """A model or its external data does not exist."""


class InvalidProtobuf(Fail):
    """A file is truncated, or is not an ONNX model."""


class InvalidGraph(Fail):
    """A model breaks a rule of ONNX."""


# An InvalidGraph, because that is what ONNX Runtime raises for an operator that it does not know.
class NotImplemented(InvalidGraph):
    """A model needs an operator, a type or a version that Lanner lacks."""


class RuntimeException(Fail):
    """The engine ran out of memory."""


class EPFail(Fail):
    """A device or a plug-in is missing, or its driver gave an error."""


_CLASSES: dict[int, type[Fail]] = {
    1: InvalidArgument,
    2: NoSuchFile,
    4: InvalidProtobuf,
    5: InvalidGraph,
    6: NotImplemented,
    7: RuntimeException,
    9: EPFail,
    10: EPFail,
}

# Tracebacks and pickles show the name that users import.
for _class in (Fail, *_CLASSES.values()):
    _class.__module__ = "lanner"


def class_for_code(code: int) -> type[Fail]:
    """Return the exception that the extension raises for an `lnr_code`."""
    return _CLASSES.get(code, Fail)
