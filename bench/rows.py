"""Lists the rows of the race: a model, and the work that it is given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bench import inputs
from bench.agreement import (
    Comparison,
    detection_error,
    relative_error,
    spectrogram_error,
    vote_error,
)
from bench.machine import sums_of_bytes_saturate
from bench.processes import BenchError
from bench.workloads import (
    Conversation,
    Generation,
    Images,
    Listening,
    NextToken,
    Repeated,
    Sentences,
    Workload,
)


@dataclass(frozen=True)
class Table:
    """Rows that are reported together, with a geometric mean of their own."""

    name: str
    title: str
    row_seconds: float  # What each engine spends on a row, unless the fewest rounds take longer.
    floor: float | None  # A row with a lower ratio fails.
    mean_floor: float | None = None
    calibrated: bool = False  # Whether outputs are held to `agreement.calibrated_tolerance`.
    guests: tuple[str, ...] = ()  # Engines that race on these rows alone.
    rival: str | None = None  # The one peer, if it is not one of the engines that read ONNX.


# The main table's rows must draw level, within the 0.05 by which an engine differs from itself.
CORE = Table("core", "Main models", 1.5, floor=0.95, mean_floor=1.25)
BATCH = Table("batch", "Batches and changing shapes", 1.5, floor=1.0)
WIDE = Table("wide", "Other models", 1.0, floor=0.9, mean_floor=1.15, calibrated=True)
# These are drawn once tuning is over, to show how much of it carries over. Never tune on them.
FRESH = Table("fresh", "Models picked after tuning", 1.0, 0.9, mean_floor=1.15, calibrated=True)
CONVERTED = Table("converted", "Beside MNN and ncnn", 1.0, floor=None, guests=("mnn", "ncnn"))
NARROW = Table("narrow", "Half precision and quantised", 1.5, floor=0.9, mean_floor=1.3)
LLAMA = "llama.cpp"
IN_PLACE = Table("in-place", "Decoding with the cache in place", 0, floor=0.9, rival=LLAMA)

DECODING_ROWS = ("smollm2-float16", "smollm2-int4")

# The rows on which the time to load and the peak of memory are judged.
LOADING_ROWS = ("resnet50", "mobilenetv2", "minilm-128", "bert")


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    model: str  # A key of `bench.models.MODELS`.
    workload: Workload
    compare: Comparison = relative_error
    table: Table = CORE
    original: str | None = None  # The float32 model that this one was made of.


def _wide(model: str, title: str, workload: Workload, compare: Comparison = relative_error) -> Row:
    return Row(model, title, model, workload, compare, WIDE)


def _fresh(model: str, title: str, workload: Workload) -> Row:
    return Row(model, title, model, workload, table=FRESH)


def _narrow(name: str, title: str, workload: Workload, table: Table = NARROW) -> Row:
    model = name.removesuffix("-in-place")
    return Row(name, title, model, workload, table=table, original=model.partition("-")[0])


def _static(model: str, title: str) -> Row:
    """Where the peers' sums would saturate, the weights have 7 bits."""
    row = _narrow(f"{model}-int8", f"{title}, static int8", Repeated(inputs.picture, 1, 224, 224))
    reduced = replace(row, model=f"{model}-int7", title=f"{row.title}, reduce_range")
    return reduced if sums_of_bytes_saturate() else row


def _by_both_exporters(row: Row) -> tuple[Row, Row]:
    return row, _wide(f"{row.model}-dynamo", f"{row.title}, dynamo", row.workload, row.compare)


# Real text keeps the likeliest token clear of the next, so that rounding does not decide between
# them; and these prompts keep their models from lapsing into one token, which would check little.
# "In the mountains of North Africa, the lanner falcon hunts by"
_GPT2_PROMPT = (818, 262, 12269, 286, 2258, 5478, 11, 262, 26992, 1008, 24215, 1102, 42984, 416)
# "The lanner falcon is a medium-sized bird of prey that"
SMOLLM2_PROMPT = (504, 27518, 1362, 39967, 314, 253, 5641, 29, 12254, 5615, 282, 9986, 338)

# More lengths than a race makes calls, so that remembering past shapes gains an engine nothing.
_MANY_LENGTHS = tuple(range(8, 257))

_CNNS = (
    Row("resnet18", "ResNet-18", "resnet18", Images()),
    Row("resnet50", "ResNet-50", "resnet50", Images()),
    Row("mobilenetv2", "MobileNetV2", "mobilenetv2", Images()),
    Row("mobilenetv3", "MobileNetV3-L", "mobilenetv3", Images()),
    Row("efficientnet-b0", "EfficientNet-B0", "efficientnet-b0", Images()),
    Row("convnext", "ConvNeXt-T", "convnext", Images()),
)

ROWS: tuple[Row, ...] = (
    *_CNNS,
    Row("vit", "ViT-B/16", "vit", Repeated(inputs.picture, 1, 224, 224)),
    Row("minilm-16", "MiniLM, 16 tokens", "minilm", Sentences((16,))),
    Row("minilm-128", "MiniLM, 128 tokens", "minilm", Sentences((128,))),
    Row("minilm-512", "MiniLM, 512 tokens", "minilm", Sentences((512,), checked_steps=2)),
    Row("bert", "BERT-base, 128 tokens", "bert", Sentences((128,), checked_steps=2)),
    Row("smollm2-token", "SmolLM2-135M, token 257", "smollm2", NextToken(SMOLLM2_PROMPT, 256)),
    Row("magika", "Magika", "magika", Repeated(inputs.file_ends, 1)),
    Row("silero", "Silero VAD, 32 ms", "silero", Listening(16000)),
    Row(
        "resnet50-batch",
        "ResNet-50, batch 32",
        "resnet50-batched",
        Repeated(inputs.picture, 32, 224, 224),
        table=BATCH,
    ),
    Row(
        "minilm-batch",
        "MiniLM, batch 32 of 128 tokens",
        "minilm",
        Sentences((128,), batch=32, checked_steps=2),
        table=BATCH,
    ),
    Row(
        "minilm-varying",
        "MiniLM, new length each call",
        "minilm",
        Sentences(_MANY_LENGTHS),
        table=BATCH,
    ),
    _wide("distilgpt2", "DistilGPT2, 64 tokens", Generation(_GPT2_PROMPT, 64)),
    _wide("smollm2", "SmolLM2-135M, 64 tokens", Generation(SMOLLM2_PROMPT, 64)),
    _wide("piper", "Piper, 40 phonemes", Repeated(inputs.piper_phonemes, 40), spectrogram_error),
    _wide("kokoro", "Kokoro, 12 phonemes", Repeated(inputs.kokoro_phonemes, 12), spectrogram_error),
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
    _wide("vit-dynamo", "ViT-B/16, dynamo", Repeated(inputs.picture, 1, 224, 224)),
    _wide("ssdlite", "SSDLite", Repeated(inputs.picture, 1, 480, 640), detection_error),
    _wide("minilm-optimised", "MiniLM, optimised", Sentences((128,))),
    _wide("forest", "Random forest, 1000 rows", Repeated(inputs.measurements, 1000), vote_error),
    _wide("boosting", "Gradient boosting, 1000 rows", Repeated(inputs.measurements, 1000)),
    _wide("pipeline", "Pipeline with strings, 1000 rows", Repeated(inputs.records, 1000)),
    _fresh("inception", "Inception v3", Images()),
    _fresh("regnet", "RegNetY-1.6GF", Images()),
    _fresh("lraspp", "LR-ASPP", Repeated(inputs.picture, 1, 480, 640)),
    _fresh("mpnet", "MPNet-base, 128 tokens", Repeated(inputs.sentence, 128)),
    _fresh("wav2vec2", "wav2vec 2.0 base, 3 s", Repeated(inputs.speech, 3)),
    *(replace(row, name=f"{row.name}-converted", table=CONVERTED) for row in _CNNS),
    _narrow("minilm-int8", "MiniLM, dynamic int8", Sentences((128,))),
    _narrow("minilm-float16", "MiniLM, float16", Sentences((128,))),
    _static("resnet50", "ResNet-50"),
    _static("mobilenetv2", "MobileNetV2"),
    _narrow("smollm2-float16", "SmolLM2-135M, float16", NextToken(SMOLLM2_PROMPT, 256)),
    _narrow("smollm2-int4", "SmolLM2-135M, int4", NextToken(SMOLLM2_PROMPT, 256)),
    _narrow("smollm2-float16-in-place", "SmolLM2-135M, float16", Conversation(128), IN_PLACE),
    _narrow(
        "smollm2-int4-level4-in-place", "SmolLM2-135M, int4, level 4", Conversation(128), IN_PLACE
    ),
)

TABLES: tuple[Table, ...] = tuple(dict.fromkeys(row.table for row in ROWS))
NAMES = (*(table.name for table in TABLES), *(row.name for row in ROWS))


def select_rows(names: Sequence[str]) -> list[Row]:
    """Returns the rows with these names, in order; all, given no names.

    A name that no row has stands for every row of that model or table.
    """
    chosen = set()
    for name in names:
        rows = [row for row in ROWS if row.name == name]
        rows = rows or [row for row in ROWS if name in (row.model, row.table.name)]
        if not rows:
            choices = ", ".join(NAMES)
            raise BenchError(f"no table, row or model is named {name}: choose from {choices}")
        chosen.update(rows)
    return [row for row in ROWS if not names or row in chosen]
