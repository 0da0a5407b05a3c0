"""Backend tests whose stored outputs are not what their graphs compute.

Each is an expected failure against those outputs, and must instead agree, within its own tolerance,
with another evaluator that is free of the cause.
"""

import fnmatch
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import onnxruntime
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun


class Dispute(NamedTuple):
    pattern: str
    reason: str
    evaluator: Callable


class DFT(OpRun):
    """The complex inverse transform, which rounds only its result."""

    def _run(self, x, dft_length=None, stated_axis=None, **attributes):
        axis = attributes["axis"] if stated_axis is None else int(stated_axis)
        y = np.fft.ifft(x.astype(np.float64) @ [1, 1j], dft_length, axis)
        return (np.stack([y.real, y.imag], -1).astype(x.dtype),)


def _with_exact_inverse_dft(model):
    return ReferenceEvaluator(model, new_ops=[DFT])


def _onnx_runtime(model):
    return onnxruntime.InferenceSession(model.SerializeToString(), None, ["CPUExecutionProvider"])


_DISPUTES = (
    Dispute(
        "test_dft_inverse*",
        "a real signal's middle bin is real, but the outputs hold 1.9e-7 of float32 rounding there",
        _with_exact_inverse_dft,
    ),
    Dispute(
        "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
        "the outputs count cells beyond the padding, which ONNX Runtime does not",
        _onnx_runtime,
    ),
)


def find(case):
    """Give the case's dispute, or None."""
    return next((each for each in _DISPUTES if fnmatch.fnmatch(case.name, each.pattern)), None)
