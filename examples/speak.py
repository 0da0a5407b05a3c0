"""Speak a line of English into a file: python examples/speak.py "Hello there" hello.wav

This needs huggingface_hub, and the program espeak-ng, which spells the words as sounds.
"""

import json
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

import lanner

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"

session = lanner.InferenceSession(hf_hub_download("rhasspy/piper-voices", VOICE))
config = json.loads(Path(hf_hub_download("rhasspy/piper-voices", f"{VOICE}.json")).read_bytes())

spelling = ["espeak-ng", "-q", "--ipa", "-v", config["espeak"]["voice"], "--stdin"]
clauses = (
    subprocess.check_output(spelling, input=sys.argv[1], encoding="utf-8").strip().splitlines()
)
sounds = ", ".join(clause.strip() for clause in clauses) + "."

# The model wants a mark at each end, and padding after each sound.
numbers = config["phoneme_id_map"]
marks = "_".join(["^", *(sound for sound in sounds if sound in numbers), "$"])
ids = [number for mark in marks for number in numbers[mark]]
scales = [config["inference"][key] for key in ("noise_scale", "length_scale", "noise_w")]
audio = session.run(None, {"input": [ids], "input_lengths": [len(ids)], "scales": scales})[0]

with wave.open(sys.argv[2], "wb") as file:
    file.setnchannels(1)
    file.setsampwidth(2)
    file.setframerate(config["audio"]["sample_rate"])
    file.writeframes((32767 * np.clip(audio, -1, 1)).astype("<i2").tobytes())
