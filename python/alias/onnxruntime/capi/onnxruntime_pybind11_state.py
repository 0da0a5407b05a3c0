"""The exceptions and the options, where ONNX Runtime defines them."""

from lanner import *  # noqa: F403
from lanner import NotImplemented as NotImplemented
