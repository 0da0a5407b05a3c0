"""ONNX's standard interface to a back end."""

from lanner.backend import *  # noqa: F403
