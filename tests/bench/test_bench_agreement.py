"""Tests that the benchmark's comparison of outputs lets no wrong answer through."""

import numpy as np
import pytest

from bench.agreement import (
    MismatchError,
    detection_error,
    relative_error,
    spectrogram_error,
    vote_error,
)


def floats(*values):
    return np.array(values, dtype=np.float32)


def test_error_is_relative_to_the_largest_magnitude():
    assert relative_error({"y": floats(-8, 1)}, {"y": floats(-8, 0)}) == 1 / 8


def test_a_large_output_does_not_hide_an_error_in_a_small_one():
    actual = {"large": floats(1000), "small": floats(3)}
    assert relative_error(actual, {"large": floats(1000), "small": floats(2)}) == 0.5


def test_zero_and_empty_outputs_agree_with_themselves():
    outputs = {"zero": floats(0, 0), "empty": floats()}
    assert relative_error(outputs, outputs) == 0


@pytest.mark.parametrize(
    ("actual", "message"),
    [
        ({"z": floats(1, 1)}, "the outputs are"),
        ({"y": floats(1)}, r"float32\[1\], not float32\[2\]"),
        ({"y": np.ones(2)}, "float64"),
        ({"y": floats(1, np.nan)}, "NaN"),
    ],
)
def test_mismatches_beyond_any_tolerance(actual, message):
    with pytest.raises(MismatchError, match=message):
        relative_error(actual, {"y": floats(1, 1)})


def test_tokens_must_be_equal():
    with pytest.raises(MismatchError, match=r"\[50001\], not \[50000\]"):
        relative_error({"token": np.array([[50001]])}, {"token": np.array([[50000]])})


def test_maps_are_compared_by_key_and_value():
    expected = {"y": [{"a": 0.5, "b": 0.25}]}
    assert relative_error({"y": [{"b": 0.5, "a": 0.5}]}, expected) == 0.5
    with pytest.raises(MismatchError, match="keys"):
        relative_error({"y": [{"a": 0.5, "c": 0.25}]}, expected)


def test_a_label_may_differ_only_where_the_votes_tie():
    def votes(label, last=0.25):
        maps = [{0: 0.375, 1: 0.375, 2: last}]
        return {"output_label": np.array([label]), "output_probability": maps}

    assert vote_error(votes(1), votes(0)) == 0
    assert vote_error(votes(2), votes(0)) == 0.125
    assert vote_error(votes(3), votes(0)) == np.inf
    assert vote_error(votes(0, last=0.625), votes(0)) == 1


def test_sounds_are_compared_by_loudness_and_pitch_but_not_by_phase():
    def tone(loudness=1.0, pitch=0.7, phase=0.0):
        return {"y": loudness * np.hanning(8000) * np.sin(pitch * np.arange(8000) + phase)}

    assert spectrogram_error(tone(phase=2), tone()) < 1e-4
    assert spectrogram_error(tone(loudness=1.25), tone()) == pytest.approx(0.25)
    assert spectrogram_error(tone(pitch=0.8), tone()) > 0.9


def detections(*rows):
    lefts, scores, labels = zip(*rows, strict=True)
    boxes = np.stack([floats(left, 0, 100, 100) for left in lefts])
    return {"boxes": boxes, "scores": floats(*scores), "labels": np.array(labels)}


def test_detections_are_matched_one_to_one_in_any_order():
    first, second, other = (0, 1, 7), (50, 1, 7), (0, 0.5, 8)
    expected = detections(first, second, other)
    assert detection_error(detections(other, second, first), expected) == 0
    assert detection_error(detections(first, second, (0, 0.25, 8)), expected) == 0.25
    assert detection_error(detections(first, first, other), expected) == 0.5
    with pytest.raises(MismatchError, match="label 8 is missing"):
        detection_error(detections(first, second, (0, 0.5, 9)), expected)
