"""Converts models for the engines that do not read ONNX, keeping their weights in float32."""

import importlib.metadata
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from bench.models import Packaged, cache_folder
from bench.processes import REPOSITORY, BenchError, note

# The command `mnnconvert` wraps this module in one that installs a logger with pip and reports
# each conversion. Importing `bench` blocks that one.
_MNN_CONVERTER = "import sys, bench, _tools; _tools.mnnconvert(sys.argv)"


def _for_mnn(model: Path, folder: Path) -> None:
    options = ["-f", "ONNX", "--modelFile", str(model), "--MNNModel", str(folder / "model.mnn")]
    _convert(
        "MNN's converter", [sys.executable, "-c", _MNN_CONVERTER, *options], folder / "model.mnn"
    )


def _for_ncnn(model: Path, folder: Path) -> None:
    link = folder / "model.onnx"  # pnnx writes many files beside its input.
    link.symlink_to(model)
    _convert("pnnx", [str(_pnnx()), str(link), "fp16=0"], folder / "model.ncnn.bin")
    for file in set(folder.iterdir()) - set(folder.glob("model.ncnn.*")):
        file.unlink()


def _pnnx() -> Path:
    """Takes the program out of its wheel, since installing that would bring PyTorch too."""
    program = cache_folder() / f"pnnx-for-{importlib.metadata.version('ncnn')}"
    if not program.exists():
        with tempfile.TemporaryDirectory(dir=program.parent, prefix=".partial-") as scratch:
            draft = Path(scratch) / "pnnx"
            Packaged("pnnx", "pnnx/pnnx").write(draft)
            draft.chmod(0o755)
            draft.replace(program)
    return program


def _convert(title: str, command: Sequence[str], product: Path) -> None:
    done = subprocess.run(
        command,
        cwd=REPOSITORY,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        check=False,
    )
    if done.returncode != 0 or not product.exists():
        last_words = done.stdout.strip().rpartition("\n")[2] or f"status {done.returncode}"
        raise BenchError(f"{title} failed: {last_words}")


_CONVERTERS: dict[str, Callable[[Path, Path], None]] = {"mnn": _for_mnn, "ncnn": _for_ncnn}


def model_for(engine: str, model: Path) -> Path:
    """Returns what the engine loads: the model itself, or a folder that is made on first need."""
    if engine not in _CONVERTERS:
        return model
    folder = model.with_name(f"{model.stem}.{engine}-{importlib.metadata.version(engine)}")
    if not folder.exists():
        note(f"preparing {folder}")
        with tempfile.TemporaryDirectory(dir=model.parent, prefix=".partial-") as scratch:
            draft = Path(scratch) / folder.name
            draft.mkdir()
            _CONVERTERS[engine](model, draft)
            draft.replace(folder)
    return folder
