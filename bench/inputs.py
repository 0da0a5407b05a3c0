"""Makes seeded inputs that are enough like real ones to take a model down its usual paths."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.engines import Tensors


def picture(batch: int, height: int, width: int) -> Tensors:
    """Patches of colour with some grain, in the range of normalised pixels."""
    generator = np.random.default_rng(0)
    pixels = 0.1 * generator.standard_normal((batch, 3, height, width))
    for image in pixels:
        for _ in range(24):
            top, left = generator.integers((height, width))
            colour = 0.6 * generator.standard_normal((3, 1, 1))
            image[:, top : top + height // 3, left : left + width // 3] += colour
    return {"input": pixels.astype(np.float32)}


def printed_page(batch: int, height: int, width: int) -> Tensors:
    """Lines of dark glyphs on white, from -1 to 1. On noise, a text detector answers all zeros."""
    generator = np.random.default_rng(0)
    dot, line, letter = 3, 16, 7  # Pixels in a dot; dots from line to line and letter to letter.
    lines, letters = height // (dot * line) + 1, width // (dot * letter) + 1
    ink = np.zeros((batch, lines, line, letters, letter), dtype=bool)
    # A glyph is some of the seven strokes of a digital clock's digit.
    strokes = [(slice(row, row + 1), slice(1, 6)) for row in (3, 7, 11)]
    strokes += [(slice(row, row + 5), slice(side, side + 1)) for row in (3, 7) for side in (1, 5)]
    for rows, columns in strokes:
        ink[:, :, rows, :, columns] |= generator.random((batch, lines, 1, letters, 1)) < 0.7
    page = ink.reshape(batch, 1, lines * line, -1).repeat(dot, axis=2).repeat(dot, axis=3)
    grain = 0.03 * generator.standard_normal((batch, 3, height, width))
    return {"x": (0.9 - 1.8 * page[:, :, :height, :width] + grain).astype(np.float32)}


def file_ends(batch: int) -> Tensors:
    """For magika, 2048 bytes of each file: scraps of code, so that no score saturates."""
    scraps = ["if", "def", "int", "return", "x", "name", "=", "(", ")", "{", "}", ";", "\n", "0"]
    text = " ".join(np.random.default_rng(0).choice(scraps, batch * 2048)).encode()
    return {"bytes": np.frombuffer(text, np.uint8, batch * 2048).reshape(batch, -1).astype("i4")}


def voice(batch: int, samples: int, rate: int) -> NDArray[np.float32]:
    """Vowels with pauses between: a gliding pitch whose harmonics are shaped by two formants."""
    generator = np.random.default_rng(0)
    seconds = np.arange(samples) / rate + generator.random((batch, 1))
    pitch = 130 + 30 * np.sin(5 * seconds)
    phase = 2 * np.pi * np.cumsum(pitch, axis=1) / rate
    formants = 550 + 200 * np.sin(11 * seconds), 1500 + 500 * np.sin(7 * seconds)
    wave = sum(
        np.sin(harmonic * phase) / (1 + ((harmonic * pitch - formant) / 100) ** 2)
        for harmonic in range(1, 24)
        for formant in formants
    )
    loudness = 0.1 * np.maximum(np.sin(9 * seconds) + 0.5, 0)
    return np.asarray(loudness * wave + generator.normal(0, 0.002, seconds.shape), np.float32)


def voice_windows(count: int) -> Tensors:
    """For Silero's model of whole recordings, from a blank state."""
    blank = np.zeros((1, 1, 128), dtype=np.float32)
    return {"input": voice(1, count * 576, 16000).reshape(count, -1), "h": blank, "c": blank}


def piper_phonemes(count: int) -> Tensors:
    """Letters between Piper's marks for the start and the end, each followed by its padding."""
    tokens = np.zeros((1, 2 * count + 3), dtype=np.int64)
    tokens[0, 2:-1:2] = np.random.default_rng(0).integers(14, 39, count)
    tokens[0, [0, -1]] = 1, 2
    return {
        "input": tokens,
        "input_lengths": np.array([tokens.size], dtype=np.int64),
        "scales": np.array([0, 1, 0], dtype=np.float32),  # Noise, length, and noise in lengths.
    }


def kokoro_phonemes(count: int) -> Tensors:
    """The published graph draws no random numbers, so there is no noise to turn off.

    Most random styles blow the sound up, to peaks in the thousands that swamp any comparison. This
    one has the first seed from 1 that keeps twelve phonemes within ±1 on ONNX Runtime.
    """
    letters = np.random.default_rng(0).integers(50, 69, count, dtype=np.int64)
    generator = np.random.default_rng(14)
    return {
        "input_ids": np.pad(letters, 1)[np.newaxis],
        "style": 0.1 * generator.standard_normal((1, 256), dtype=np.float32),
        "speed": np.ones(1, dtype=np.float32),
    }


def whisper_features(batch: int) -> Tensors:
    """Thirty seconds of a log-mel spectrogram, in Whisper's range."""
    features = picture(batch, 80, 3000)["input"][:, 0]
    return {"input_features": np.clip(0.5 * features, -1, 1)}


def whisper_tokens(batch: int, length: int) -> Tensors:
    generator = np.random.default_rng(0)
    tokens = generator.integers(200, 20000, (batch, length), dtype=np.int64)
    tokens[:, 0] = 50258  # The start of a transcript.
    audio = generator.standard_normal((batch, 1500, 384), dtype=np.float32)
    return {"input_ids": tokens, "encoder_hidden_states": audio}


def sentence(length: int) -> Tensors:
    """For a text encoder that takes no token types."""
    tokens = np.random.default_rng(0).integers(2000, 30000, (1, length), dtype=np.int64)
    return {"input_ids": tokens, "attention_mask": np.ones_like(tokens)}


def speech(seconds: int) -> Tensors:
    """At 16 kHz and of unit variance, as wav2vec 2.0 takes it."""
    audio = voice(1, 16000 * seconds, 16000)
    return {"input_values": audio / audio.std()}


def measurements(rows: int, seed: int = 0) -> Tensors:
    return {"X": np.random.default_rng(seed).standard_normal((rows, 20), dtype=np.float32)}


def records(rows: int, seed: int = 0) -> Tensors:
    """Columns of numbers with gaps, and of categories, some too rare to be met in training."""
    generator = np.random.default_rng(seed)
    columns: dict[str, NDArray[Any]] = {}
    for name in ("age", "income", "savings", "debt", "hours", "tenure"):
        columns[name] = generator.standard_normal((rows, 1), dtype=np.float32)
        columns[name][generator.random(rows) < 0.05] = np.nan
    for name, decay in (("status", 0.7), ("school", 0.4), ("trade", 0.2), ("town", 0.05)):
        names = [f"{name} nº {rank}" for rank in generator.geometric(decay, rows)]
        columns[name] = np.array(names, dtype=object)[:, np.newaxis]
    return columns
