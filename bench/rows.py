"""Lists the rows of the race: a model, and the work that it is given."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench import inputs
from bench.agreement import (
    Comparison,
    detection_error,
    relative_error,
    spectrogram_error,
    vote_error,
)
from bench.processes import BenchError
from bench.workloads import Generation, Images, Listening, Repeated, Sentences, Workload


@dataclass(frozen=True)
class Table:
    """Rows that are reported together, with a geometric mean of their own."""

    name: str
    title: str
    row_seconds: float  # What each engine spends on a row, unless the fewest rounds take longer.
    floor: float = 0.0  # A row with a lower ratio fails.
    calibrated: bool = False  # Whether outputs are held to `agreement.calibrated_tolerance`.


CORE = Table("core", "Image and language models", row_seconds=3.0)
WIDE = Table("wide", "Speech, detection, OCR and tables", 1.0, floor=0.8, calibrated=True)
TABLES = (CORE, WIDE)


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    model: str  # A key of `bench.models.MODELS`.
    workload: Workload
    compare: Comparison = relative_error
    table: Table = CORE


def _wide(model: str, title: str, workload: Workload, compare: Comparison = relative_error) -> Row:
    return Row(model, title, model, workload, compare, WIDE)


def _by_both_exporters(row: Row) -> tuple[Row, Row]:
    return row, _wide(f"{row.model}-dynamo", f"{row.title}, dynamo", row.workload, row.compare)


# Real text keeps the likeliest token clear of the next, so that rounding does not decide between
# them; and these prompts keep their models from lapsing into one token, which would check little.
# "In the mountains of North Africa, the lanner falcon hunts by"
_GPT2_PROMPT = (818, 262, 12269, 286, 2258, 5478, 11, 262, 26992, 1008, 24215, 1102, 42984, 416)
# "The lanner falcon is a medium-sized bird of prey that"
_SMOLLM2_PROMPT = (504, 27518, 1362, 39967, 314, 253, 5641, 29, 12254, 5615, 282, 9986, 338)

# More lengths than a race makes calls, so that remembering past shapes gains an engine nothing.
_MANY_LENGTHS = tuple(range(8, 257))

ROWS = (
    Row("resnet18", "ResNet-18", "resnet18", Images()),
    Row("resnet50", "ResNet-50", "resnet50", Images()),
    Row("mobilenetv2", "MobileNetV2", "mobilenetv2", Images()),
    Row("minilm-128", "MiniLM, 128 tokens", "minilm", Sentences((128,))),
    Row("minilm-varying", "MiniLM, new length each call", "minilm", Sentences(_MANY_LENGTHS)),
    Row("distilgpt2", "DistilGPT2, 64 tokens", "distilgpt2", Generation(_GPT2_PROMPT, 64)),
    Row("smollm2", "SmolLM2-135M, 64 tokens", "smollm2", Generation(_SMOLLM2_PROMPT, 64)),
    _wide("piper", "Piper, 40 phonemes", Repeated(inputs.piper_phonemes, 40), spectrogram_error),
    _wide("kokoro", "Kokoro, 12 phonemes", Repeated(inputs.kokoro_phonemes, 12), spectrogram_error),
    _wide("magika", "Magika", Repeated(inputs.file_ends, 1)),
    _wide("silero", "Silero VAD, 32 ms", Listening(16000)),
    _wide("silero-sequence", "Silero VAD, 10 s", Repeated(inputs.voice_windows, 312)),
    _wide("ocr-detect", "RapidOCR detection", Repeated(inputs.printed_page, 1, 736, 736)),
    _wide("ocr-orient", "RapidOCR orientation", Repeated(inputs.printed_page, 6, 48, 192)),
    _wide("ocr-read", "RapidOCR recognition", Repeated(inputs.printed_page, 6, 48, 320)),
    *_by_both_exporters(
        _wide("whisper-encoder", "Whisper-tiny encoder", Repeated(inputs.whisper_features, 1))
    ),
    *_by_both_exporters(
        _wide("whisper-decoder", "Whisper-tiny decoder", Repeated(inputs.whisper_tokens, 1, 16))
    ),
    *_by_both_exporters(_wide("detr", "DETR", Repeated(inputs.picture, 1, 384, 512))),
    *_by_both_exporters(_wide("vit", "ViT-B/16", Repeated(inputs.picture, 1, 224, 224))),
    _wide("ssdlite", "SSDLite", Repeated(inputs.picture, 1, 480, 640), detection_error),
    _wide("minilm-optimised", "MiniLM, optimised", Sentences((128,))),
    _wide("forest", "Random forest, 1000 rows", Repeated(inputs.measurements, 1000), vote_error),
    _wide("boosting", "Gradient boosting, 1000 rows", Repeated(inputs.measurements, 1000)),
    _wide("pipeline", "Pipeline with strings, 1000 rows", Repeated(inputs.records, 1000)),
)


def select_rows(names: Sequence[str]) -> list[Row]:
    """Returns the rows with these names, models or tables, in order; all, given no names."""
    aliases = [(row, {row.name, row.model, row.table.name}) for row in ROWS]
    for name in names:
        if not any(name in known for _, known in aliases):
            choices = ", ".join(each.name for each in (*TABLES, *ROWS))
            raise BenchError(f"no table, row or model is named {name}: choose from {choices}")
    return [row for row, known in aliases if not names or known.intersection(names)]
