"""The paths from which programs import some of ONNX Runtime's names."""

from onnxruntime.capi import onnxruntime_inference_collection as onnxruntime_inference_collection
from onnxruntime.capi import onnxruntime_pybind11_state as onnxruntime_pybind11_state
