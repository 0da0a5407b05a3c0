"""Uses one program as its documentation does: `python drivers.py NAME SECONDS`.

This runs in that program's environment, and knows nothing of the engine. Each function sets its
program up, and returns the job to be timed.
"""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bench.inputs import voice

Job = Callable[[], dict[str, Any]]

_MINILM = "Xenova/all-MiniLM-L6-v2"
_PIPER_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
_SENTENCES = [
    f"{subject} {deed}{place}."
    for subject in ("A falcon", "The old baker", "Nobody in the council", "Light")
    for deed in ("waits", "travels very slowly", "sells bread and sings", "is measured twice a day")
    for place in ("", " by the river", " in the mountains of North Africa", " when winter comes")
]
_SCRATCH = tempfile.TemporaryDirectory()


def _minilm_folder() -> str:
    from huggingface_hub import hf_hub_download

    names = "config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"
    for name in ("onnx/model.onnx", *names):
        Path(_SCRATCH.name, Path(name).name).symlink_to(hf_hub_download(_MINILM, name))
    return _SCRATCH.name


def _speech_with_pauses() -> Any:
    audio = voice(1, 30 * 16000, 16000)[0]
    return audio * (np.arange(audio.size) // 48000 % 2 == 0)


def magika() -> Job:
    from magika import Magika

    root, program = Path(__file__).parents[2], Magika()
    names = (
        "README.md",
        "Makefile",
        "pyproject.toml",
        "src/api/run.c",
        "examples/chat.py",
        "LICENSE",
    )
    files = [(root / name).read_bytes() for name in names]

    def job() -> dict[str, Any]:
        results = [program.identify_bytes(each) for each in files]
        return {
            "labels": [str(each.output.label) for each in results],
            "scores": [each.score for each in results],
        }

    return job


def faster_whisper() -> Job:
    from faster_whisper.vad import get_speech_timestamps, get_vad_model

    audio = _speech_with_pauses()
    chances = get_vad_model()(audio[: 512 * 200]).ravel().tolist()
    return lambda: {
        "chances": chances,
        "spans": [[*each.values()] for each in get_speech_timestamps(audio)],
    }


def silero_vad() -> Job:
    import torch
    from silero_vad import get_speech_timestamps, load_silero_vad

    audio, model = torch.from_numpy(_speech_with_pauses()), load_silero_vad(onnx=True)
    chances = model.audio_forward(audio[: 512 * 200], 16000).ravel().tolist()
    return lambda: {
        "chances": chances,
        "spans": [[*each.values()] for each in get_speech_timestamps(audio, model)],
    }


def rapidocr() -> Job:
    from PIL import Image, ImageDraw
    from rapidocr import RapidOCR

    page, program = Image.new("RGB", (900, 420), "white"), RapidOCR()
    ImageDraw.Draw(page).text(
        (30, 30), "\n".join(_SENTENCES[::11]), "black", spacing=30, font_size=24
    )

    def job() -> dict[str, Any]:
        read = program(np.asarray(page))
        return {"texts": read.txts, "scores": read.scores, "boxes": read.boxes.astype(int).tolist()}

    return job


def piper() -> Job:
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice, SynthesisConfig

    files = [hf_hub_download("rhasspy/piper-voices", _PIPER_VOICE + end) for end in ("", ".json")]
    speaker, quiet = PiperVoice.load(*files), SynthesisConfig(noise_scale=0, noise_w_scale=0)
    return lambda: {"sound": next(iter(speaker.synthesize(_SENTENCES[6], quiet))).audio_float_array}


def fastembed(copies: int = 1, **options: int) -> Job:
    from fastembed import TextEmbedding

    model = TextEmbedding(
        "sentence-transformers/all-MiniLM-L6-v2",
        _SCRATCH.name,
        specific_model_path=_minilm_folder(),
    )
    return lambda: {"vectors": np.stack(list(model.embed(copies * _SENTENCES, 32, **options)))}


def fastembed_parallel() -> Job:
    return fastembed(2, parallel=2)


def sentence_transformers() -> Job:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(_minilm_folder(), backend="onnx", device="cpu")
    return lambda: {"vectors": model.encode(_SENTENCES)}


def main(name: str, seconds: str) -> None:
    import onnxruntime

    job = globals()[name]()
    results, times = job(), list[float]()
    while sum(times) < float(seconds):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    report = {
        "version": onnxruntime.__version__,
        "results": results,
        "seconds": statistics.median(times or [0]),
    }
    print(json.dumps(report, default=lambda array: array.tolist()))


if __name__ == "__main__":
    main(*sys.argv[1:])
