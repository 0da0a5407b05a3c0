"""Lanner, under ONNX Runtime's name."""

from lanner import *  # noqa: F403
from onnxruntime import capi as capi

# The release whose interface Lanner follows, so that programs' checks of the version pass.
__version__ = "1.32.0+lanner"
