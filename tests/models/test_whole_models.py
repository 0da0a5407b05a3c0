"""Holds the outputs of published and exported models to ONNX Runtime's, at several sizes."""

import itertools

import onnx
import onnxruntime
import pytest

import lanner
from bench import inputs
from bench.agreement import TRAINED_TOLERANCE, calibrated_tolerance, relative_error
from bench.engines import ENGINES
from bench.models import ensure_model
from bench.rows import select_rows
from bench.workloads import Listening, Repeated, Sentences

# Small downloads that need no PyTorch, which CI therefore runs with the other slow tests.
LIGHT = ("piper", "magika", "silero", "ocr", "minilm", "forest", "boosting", "pipeline")

# What each model is given after its row's own workload, in the same session.
OTHER_SIZES = {
    "piper": [Repeated(inputs.piper_phonemes, 1), Repeated(inputs.piper_phonemes, 11)],
    "kokoro": [Repeated(inputs.kokoro_phonemes, 25)],
    "magika": [Repeated(inputs.file_ends, 5)],
    "silero": [Listening(8000), Listening(16000, batch=3)],
    "silero-sequence": [Repeated(inputs.voice_windows, 1), Repeated(inputs.voice_windows, 7)],
    "ocr-detect": [Repeated(inputs.printed_page, 2, 96, 352)],
    "ocr-orient": [Repeated(inputs.printed_page, 1, 48, 77)],
    "ocr-read": [Repeated(inputs.printed_page, 1, 48, 501)],
    "whisper-encoder": [Repeated(inputs.whisper_features, 2)],
    "whisper-decoder": [
        Repeated(inputs.whisper_tokens, 1, 1),
        Repeated(inputs.whisper_tokens, 3, 7),
    ],
    "detr": [Repeated(inputs.picture, 2, 201, 157)],
    "vit": [Repeated(inputs.picture, 3, 224, 224)],
    "ssdlite": [Repeated(inputs.picture, 1, 301, 199)],
    "minilm-optimised": [Sentences((1, 7, 33), batch=3)],
    "forest": [Repeated(inputs.measurements, 1), Repeated(inputs.measurements, 37)],
    "boosting": [Repeated(inputs.measurements, 1), Repeated(inputs.measurements, 37)],
    "pipeline": [Repeated(inputs.records, 1), Repeated(inputs.records, 37)],
}

DYNAMO = ("whisper-encoder-dynamo", "whisper-decoder-dynamo", "detr-dynamo", "vit-dynamo")


def run(module, path, workload, optimise=True):
    """The outputs of the workload's opening calls in a new session."""
    return run_all(module, path, [workload], optimise)[0]


def run_all(module, path, workloads, optimise=True):
    session = ENGINES[module.__name__].load(module, path, 2, optimise)
    steps = [(workload.start(), workload.checked_steps) for workload in workloads]
    return [[step(session) for _ in range(count)] for step, count in steps]


def check(path, workloads, compare):
    actual, expected = (run_all(module, path, workloads) for module in (lanner, onnxruntime))
    for workload, ours, theirs in zip(workloads, actual, expected, strict=True):
        error = max(itertools.starmap(compare, zip(ours, theirs, strict=True)))
        # Calibrating costs a load and never narrows the bound, so it waits until it can matter.
        if error > TRAINED_TOLERANCE:
            plain = run(onnxruntime, path, workload, optimise=False)
            assert error <= calibrated_tolerance(compare, zip(plain, theirs, strict=True)), workload


def marked(row):
    mark = pytest.mark.slow if row.name.startswith(LIGHT) else pytest.mark.heavy
    return pytest.param(row, id=row.name, marks=mark)


@pytest.mark.parametrize("row", [marked(row) for row in select_rows([*OTHER_SIZES, *DYNAMO])])
def test_outputs_agree(row):
    others = OTHER_SIZES[row.name.removesuffix("-dynamo")]
    check(ensure_model(row.model), [row.workload, *others], row.compare)


@pytest.mark.slow
@pytest.mark.parametrize(
    "row",
    select_rows(["piper", "silero", "pipeline"]),
    ids=lambda row: row.name,
)
def test_a_simplified_model_gives_the_same_on_onnxruntime(row, tmp_path):
    original, simplified = ensure_model(row.model), tmp_path / "simplified.onnx"
    lanner.Graph.load(original).simplify().save(simplified)
    onnx.checker.check_model(simplified, full_check=True)
    actual, expected = (run(onnxruntime, path, row.workload) for path in (simplified, original))
    error = max(itertools.starmap(row.compare, zip(actual, expected, strict=True)))
    assert error <= TRAINED_TOLERANCE


@pytest.mark.heavy
def test_kokoro_on_either_side_of_its_phases(tmp_path):
    """Kokoro takes the phases of nearly silent bands, which rounding decides, so the bound on its
    sound is wide. Here both engines are handed the same phases, and the bound is narrow.
    """
    scope = "/decoder/decoder/generator/"
    spectrum, polar = scope + "STFT_output_0", scope + "Concat_3_output_0"
    model, path = onnx.load(ensure_model("kokoro")), tmp_path / "kokoro.onnx"
    model.graph.output.append(float_port(polar))
    feeds = inputs.kokoro_phonemes(12)
    (given,) = onnxruntime.InferenceSession(model.SerializeToString()).run([polar], feeds)

    model.graph.output[-1].name = spectrum
    model.graph.input.append(float_port("given"))
    for node in model.graph.node:
        node.input[:] = ["given" if name == polar else name for name in node.input]
    onnx.save(model, path)
    check(path, [Repeated(lambda: feeds | {"given": given})], relative_error)


def float_port(name):
    return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
