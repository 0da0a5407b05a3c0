"""Runs published and exported models wholly on the device, against the CPU."""

import onnx
import pytest
from onnxruntime.transformers.float16 import convert_float_to_float16

from bench import inputs
from bench.agreement import SEEDED_TOLERANCE, TRAINED_TOLERANCE
from bench.models import ensure_model, seeded_marker
from bench.rows import select_rows
from bench.workloads import Images, Repeated, Sentences
from tests import support
from tests.devices import whole


@pytest.fixture(autouse=True)
def needs_device():
    support.require_device()


def reading(model):
    """The benchmark's prompt: most of it at once, and then a token at a time."""
    (row,) = select_rows([model])
    prompt = row.workload.prompt
    return whole.Reading([prompt], (len(prompt) - 3, 1, 1, 1))


# These are also run as float16 models.
CORE = {
    "resnet18": Images(),
    "mobilenetv2": Images(),
    "efficientnet-b0": Images(),
    "minilm": Sentences((1, 7, 33), batch=2),
    "distilgpt2": reading("distilgpt2"),
    "smollm2": reading("smollm2"),
}
OTHERS = {
    "resnet50": Images(),
    "minilm-optimised": Sentences((1, 7, 33), batch=2),
    "ocr-detect": Repeated(inputs.printed_page, 1, 96, 352),
    "ocr-orient": Repeated(inputs.printed_page, 2, 48, 77),
    "ocr-read": Repeated(inputs.printed_page, 1, 48, 160),
    **{
        name + exporter: workload
        for name, workload in {
            "vit": Repeated(inputs.picture, 1, 224, 224),
            "detr": Repeated(inputs.picture, 1, 201, 157),
            "whisper-encoder": Repeated(inputs.whisper_features, 1),
            "whisper-decoder": Repeated(inputs.whisper_tokens, 2, 7),
        }.items()
        for exporter in ("", "-dynamo")
    },
}


def marked(name):
    """CI runs the small downloads that need no PyTorch."""
    is_light = name.startswith(("minilm", "ocr"))
    return pytest.param(name, marks=pytest.mark.slow if is_light else pytest.mark.heavy)


@pytest.mark.parametrize("name", [*map(marked, CORE | OTHERS)])
def test_in_float32(name):
    path = ensure_model(name)
    tolerance = SEEDED_TOLERANCE if seeded_marker(path).exists() else TRAINED_TOLERANCE
    assert whole.worst_error(path, [(CORE | OTHERS)[name]]) <= tolerance


@pytest.mark.parametrize("name", [*map(marked, CORE)])
def test_in_float16(name):
    model = convert_float_to_float16(onnx.load(ensure_model(name)))
    assert whole.worst_error(model.SerializeToString(), [CORE[name]]) <= whole.HALF_TOLERANCE
