"""Runs other projects' programs, unmodified, on Lanner and on ONNX Runtime.

Each group of programs has an environment in which the only `onnxruntime` is Lanner's alias. For the
other side, the real one is put in front of it from a folder of its own.
"""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import lanner
from bench.agreement import relative_error, spectrogram_error
from bench.processes import REPOSITORY, BenchError, note, run_step
from bench.pytorch_environment import pytorch_python

_PEER = "onnxruntime==1.32.0"


@dataclass(frozen=True)
class Environment:
    name: str
    requirements: tuple[str, ...]
    has_pytorch: bool = False


LIGHT = Environment(
    "light",
    (
        "magika==1.0.3",
        "faster-whisper==1.2.1",
        "rapidocr==3.10.0",
        "piper-tts==1.8.0",
        "fastembed==0.10.0",
    ),
)
# Version 6 of sentence-transformers needs a newer transformers than optimum-onnx allows.
HEAVY = Environment(
    "heavy",
    ("silero-vad==6.3", "sentence-transformers[onnx]==5.1.2", "optimum-onnx==0.1.0"),
    has_pytorch=True,
)

# Each is a function of `bench.programs.drivers`.
PROGRAMS = {
    "magika": LIGHT,
    "faster_whisper": LIGHT,
    "rapidocr": LIGHT,
    "piper": LIGHT,
    "fastembed": LIGHT,
    "fastembed_parallel": LIGHT,
    "silero_vad": HEAVY,
    "sentence_transformers": HEAVY,
}


def _ensure(environment: Environment) -> Path:
    prefix = Path.home() / ".cache" / "lanner" / "programs" / environment.name
    python, stamp = prefix / "bin" / "python", prefix / "lanner-packages.txt"
    pip = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        str(python),
        "install",
        "--quiet",
        "--no-compile",
    ]
    alias = sorted((REPOSITORY / "python" / "alias").rglob("*.py"))
    wanted = "\n".join([_PEER, *environment.requirements, *(each.read_text() for each in alias)])
    if stamp.exists() and stamp.read_text() == wanted:
        return prefix
    note(f"installing {', '.join(environment.requirements)} in {prefix}")
    shutil.rmtree(prefix, ignore_errors=True)
    base = (
        [str(pytorch_python()), "-m", "venv", "--system-site-packages"]
        if environment.has_pytorch
        else [sys.executable, "-m", "venv"]
    )
    run_step("create an environment", [*base, "--without-pip", prefix])

    # Lanner comes from the build under test, so pip is only told that it is there.
    (packages,) = prefix.glob("lib/python3.[0-9][0-9]/site-packages")
    record = packages / f"lanner-{lanner.__version__}.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: lanner\nVersion: {lanner.__version__}\n"
    )
    run_step("install the alias", [*pip, "--no-deps", REPOSITORY / "python" / "alias"])
    run_step("install the programs", [*pip, "numpy", *environment.requirements])
    run_step("fetch ONNX Runtime", [*pip, "--no-deps", "--target", prefix / "peer", _PEER])
    stamp.write_text(wanted)
    return prefix


def run_program(name: str, engine: str, seconds: float = 0) -> dict[str, Any]:
    """Return the program's "results", and the median "seconds" of as many more calls as fit."""
    prefix = _ensure(PROGRAMS[name])
    first = Path(lanner.__file__).parents[1] if engine == "lanner" else prefix / "peer"
    done = subprocess.run(
        [
            prefix / "bin" / "python",
            "-P",
            Path(__file__).with_name("drivers.py"),
            name,
            str(seconds),
        ],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(first), str(REPOSITORY)])},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise BenchError(f"{name} failed on {engine}:\n{done.stderr}")
    report: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    if ("lanner" in report["version"]) != (engine == "lanner"):
        raise BenchError(f"{name} was to run on {engine}, but found {report['version']}")
    return report


def error_between(ours: dict[str, Any], theirs: dict[str, Any]) -> float:
    """Text and integers must be the same. A sound is compared by its spectrogram."""
    found, wanted = (
        {key: np.array(value) for key, value in each["results"].items()} for each in (ours, theirs)
    )
    return (spectrogram_error if "sound" in wanted else relative_error)(found, wanted)
