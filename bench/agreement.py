"""Decides whether an engine's outputs agree with those of the reference engine."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.engines import Tensors

TRAINED_TOLERANCE = 1e-4
# Random weights amplify rounding from layer to layer, where training has damped it.
SEEDED_TOLERANCE = 5e-4

# Takes the outputs of an engine and of the reference, and returns a relative error.
Comparison = Callable[[Tensors, Tensors], float]


class MismatchError(Exception):
    """Outputs that differ in a way that no tolerance covers."""


def calibrated_tolerance(compare: Comparison, runs: Iterable[tuple[Tensors, Tensors]]) -> float:
    """The bound for a model, from the reference's own outputs without and with optimisation."""
    return max(TRAINED_TOLERANCE, 4 * max(compare(plain, optimised) for plain, optimised in runs))


def relative_error(actual: Tensors, expected: Tensors) -> float:
    """Returns the worst difference in any float output, over that output's largest magnitude.

    Names, types, shapes, strings and integers (such as generated tokens) must be the same, and
    floats must be finite. A list of maps is compared as its keys and its values.
    """
    worst = 0.0
    for name, found, wanted in _pairs(_without_maps(actual), _without_maps(expected)):
        if wanted.dtype.kind != "f":
            if not np.array_equal(found, wanted):
                raise MismatchError(f'"{name}" is {found.ravel()}, not {wanted.ravel()}')
            continue
        difference = float(np.abs(found.astype(np.float64) - wanted).max(initial=0.0))
        worst = max(worst, difference / _scale(wanted))
    return worst


def spectrogram_error(actual: Tensors, expected: Tensors) -> float:
    """Compares sounds by their magnitudes over time and pitch: rounding shifts phases, unheard."""
    pairs = _pairs(actual, expected)
    return relative_error(
        {name: _spectrogram(found) for name, found, _ in pairs},
        {name: _spectrogram(wanted) for name, _, wanted in pairs},
    )


def detection_error(actual: Tensors, expected: Tensors) -> float:
    """Compares boxes, scores and labels as sets, since rounding reorders nearly equal scores.

    Each expected detection takes the nearest one of its label that is still free.
    """
    _pairs(actual, expected)
    boxes = np.abs(expected["boxes"][:, np.newaxis] - actual["boxes"]).max(axis=-1)
    scores = np.abs(expected["scores"][:, np.newaxis] - actual["scores"])
    errors = np.maximum(boxes / _scale(expected["boxes"]), scores / _scale(expected["scores"]))
    errors[expected["labels"][:, np.newaxis] != actual["labels"]] = np.inf
    worst = 0.0
    for label, candidates in zip(expected["labels"], errors, strict=True):
        if np.isinf(candidates.min()):
            raise MismatchError(f"a detection with the label {label} is missing")
        worst = max(worst, float(candidates.min()))
        errors[:, candidates.argmin()] = np.inf
    return worst


def vote_error(actual: Tensors, expected: Tensors) -> float:
    """Compares a forest's labels and maps. Another label is off by the lead that it overturns.

    Votes often tie, and ONNX Runtime then picks by rounding that changes with its thread count.
    """
    name, maps = "output_label", expected["output_probability"]
    ((_, found, wanted),) = _pairs({name: actual[name]}, {name: expected[name]})
    leads = [
        abs(shares[theirs] - shares.get(ours, np.inf))
        for ours, theirs, shares in zip(found, wanted, maps, strict=True)
    ]
    return float(max(relative_error(actual | {name: wanted}, expected), *leads))


def _pairs(actual: Tensors, expected: Tensors) -> list[tuple[str, NDArray[Any], NDArray[Any]]]:
    """Pairs the outputs, which must be finite and have the same names, types and shapes."""
    if actual.keys() != expected.keys():
        raise MismatchError(f"the outputs are {sorted(actual)}, not {sorted(expected)}")
    pairs = [(name, actual[name], wanted) for name, wanted in expected.items()]
    for name, found, wanted in pairs:
        if (found.dtype, found.shape) != (wanted.dtype, wanted.shape):
            raise MismatchError(
                f'"{name}" is {found.dtype}{list(found.shape)}, '
                f"not {wanted.dtype}{list(wanted.shape)}"
            )
        if wanted.dtype.kind == "f" and not np.isfinite([found, wanted]).all():
            raise MismatchError(f'"{name}" holds NaN or infinity')
    return pairs


def _scale(values: NDArray[Any]) -> float:
    return float(np.abs(values).max(initial=0.0)) or 1.0


def _without_maps(outputs: dict[str, Any]) -> Tensors:
    tensors = {}
    for name, output in outputs.items():
        if isinstance(output, list):
            items = [sorted(mapping.items()) for mapping in output]
            tensors[f"{name} (keys)"] = np.array([[key for key, _ in row] for row in items])
            tensors[name] = np.array([[value for _, value in row] for row in items])
        else:
            tensors[name] = output
    return tensors


def _spectrogram(sound: NDArray[Any]) -> NDArray[Any]:
    window, hop = 512, 128
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(sound.ravel(), window), window)[::hop]
    return np.abs(np.fft.rfft(frames * np.hanning(window)))
