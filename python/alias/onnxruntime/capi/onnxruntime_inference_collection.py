"""Sessions and their values, where ONNX Runtime defines them."""

from lanner import InferenceSession, IOBinding, OrtValue

__all__ = ["IOBinding", "InferenceSession", "OrtValue"]
