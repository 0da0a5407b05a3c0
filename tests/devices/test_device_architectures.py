"""Runs small versions of well-known networks wholly on the device, against the CPU."""

import numpy as np
import pytest

from bench.agreement import TRAINED_TOLERANCE
from bench.workloads import Images, Repeated
from tests.devices import architectures, whole


def padded_sentences(batch, length):
    random = np.random.default_rng(0)
    return {
        "input_ids": random.integers(architectures.VOCABULARY, size=(batch, length)),
        "attention_mask": np.int64(np.arange(length) < length - np.arange(batch)[:, np.newaxis]),
        "token_type_ids": random.integers(2, size=(batch, length)),
    }


IMAGES = [Images(1, 32), Images(3, 19)]
TEXT = np.random.default_rng(0).integers(architectures.VOCABULARY, size=(2, 16))
READINGS = [whole.Reading(TEXT[:1], (9, 1, 1, 1)), whole.Reading(TEXT, (3, 1, 5))]
WORKLOADS = {
    "resnet": IMAGES,
    "mobilenet": IMAGES,
    "efficientnet": IMAGES,
    "bert": [Repeated(padded_sentences, 1, 1), Repeated(padded_sentences, 3, 21)],
    "gpt2": READINGS,
    "llama": READINGS,
}


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [("float32", TRAINED_TOLERANCE), ("float16", whole.HALF_TOLERANCE)]
)
@pytest.mark.parametrize("name", WORKLOADS)
def test_the_device_agrees_with_the_cpu(name, dtype, tolerance):
    graph = getattr(architectures, name)(dtype)
    assert whole.worst_error(graph, WORKLOADS[name]) <= tolerance


@pytest.mark.parametrize("name", ["resnet", "llama"])
def test_the_device_agrees_without_optimisation(name):
    graph = getattr(architectures, name)("float32")
    assert whole.worst_error(graph, WORKLOADS[name], optimize="none") <= TRAINED_TOLERANCE
