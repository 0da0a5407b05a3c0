"""Races decoding against llama.cpp's own benchmark, on seeded weights of SmolLM2-135M's sizes."""

import contextlib
import functools
import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.lane import Lane
from bench.models import cache_folder
from bench.processes import BenchError, note, run_step
from bench.race import Schedule, time_rounds
from bench.results import Measurement, Result
from bench.rows import LLAMA, Row

_WORDS, _WIDTH, _INNER, _LAYERS, _HEADS, _KV_HEADS = 49152, 576, 1536, 30, 9, 3
_ROUNDS = 5


@functools.cache
def _programs() -> Path:
    """The folder of llama-bench: from the PATH, or else installed from conda-forge."""
    if found := shutil.which("llama-bench"):
        return Path(found).parent
    prefix = Path.home() / ".cache" / "lanner" / "llama"
    if not (prefix / "bin" / "llama-bench").exists():
        if not shutil.which("micromamba"):
            raise BenchError("llama-bench is not on the PATH, nor micromamba to install it")
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(prefix)]
        channel = ["--override-channels", "--channel", "conda-forge"]
        run_step("install llama.cpp", [*create, *channel, "llama.cpp=*=cpu*"])
    return prefix / "bin"


def _write_halves(path: Path) -> None:
    import gguf

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(8192)
    writer.add_embedding_length(_WIDTH)
    writer.add_feed_forward_length(_INNER)
    writer.add_block_count(_LAYERS)
    writer.add_head_count(_HEADS)
    writer.add_head_count_kv(_KV_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(_WORDS)
    writer.add_tokenizer_model("no_vocab")

    kv_width = _WIDTH // _HEADS * _KV_HEADS
    layer: dict[str, tuple[int, ...]] = {"attn_norm": (_WIDTH,), "ffn_norm": (_WIDTH,)}
    layer |= {"attn_q": (_WIDTH, _WIDTH), "attn_output": (_WIDTH, _WIDTH)}
    layer |= {"attn_k": (kv_width, _WIDTH), "attn_v": (kv_width, _WIDTH)}
    layer |= {
        "ffn_gate": (_INNER, _WIDTH),
        "ffn_up": (_INNER, _WIDTH),
        "ffn_down": (_WIDTH, _INNER),
    }
    shapes = {f"blk.{at}.{name}": shape for at in range(_LAYERS) for name, shape in layer.items()}
    shapes |= {"token_embd": (_WORDS, _WIDTH), "output_norm": (_WIDTH,)}
    generator = np.random.default_rng(0)
    for name, shape in shapes.items():
        weights = 0.02 * generator.standard_normal(shape, np.float32)
        writer.add_tensor(f"{name}.weight", weights.astype("f2") if shape[1:] else 1 + weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _ensure_file(kind: str) -> Path:
    """Every matrix has the one type, as in the ONNX files: by default, the largest gets 8 bits."""
    path = cache_folder() / f"smollm2-sizes-{kind}.gguf"
    if not path.exists():
        note(f"preparing {path}")
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
            draft = Path(scratch) / path.name
            if kind == "F16":
                _write_halves(draft)
            else:
                _call("llama-quantize", "--pure", _ensure_file("F16"), draft, kind)
            draft.replace(path)
    return path


def _call(program: str, *words: object, cores: set[int] | None = None) -> str:
    done = subprocess.run(
        [_programs() / program, *map(str, words)],
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=(lambda: os.sched_setaffinity(0, cores)) if cores else None,
    )
    if done.returncode != 0:
        raise BenchError(f"{program} failed: {done.stderr.strip().rpartition(chr(10))[2]}")
    return done.stdout


@dataclass
class _Decoder:
    """Each turn is a process, which loads the model and warms up off the clock."""

    kind: str
    threads: int
    cores: set[int] | None = None

    def generate(self, tokens: int) -> Any:
        words = ["-m", _ensure_file(self.kind), "-t", self.threads, "-p", 0, "-n", tokens, "-r", 1]
        return json.loads(_call("llama-bench", *words, "-o", "json", cores=self.cores))[0]

    def time_steps(self, steps: int) -> float:
        return float(self.generate(steps)["avg_ns"]) * 1e-9


def llama_version() -> str:
    return str(_Decoder("Q4_0", 1).generate(1)["build_commit"])


def race_llama(row: Row, path: Path, threads: int, rounds: int | None) -> Result:
    """Times are for one token. The weights differ, so no outputs are compared."""
    result = Result(row.name, row.title, threads, seeded=False, table=row.table)
    tokens = row.workload.steps_per_run
    with contextlib.closing(Lane("lanner")) as lane:
        try:
            ours = Measurement("lanner", bare_bytes=lane.peak_bytes())
            lane.import_engine()
            lane.load(path, threads, row.workload)
            lane.time_steps(tokens - 1)
            peer = _Decoder("F16" if "float16" in row.model else "Q4_0", threads, lane.cores)
            timings = time_rounds([lane, peer], Schedule((tokens,), tokens, rounds or _ROUNDS))
            ours.round_seconds, ours.peak_bytes = timings[0], lane.peak_bytes()
            result.measurements = [ours, Measurement(LLAMA, timings[1])]
        except BenchError as error:
            result.problem = str(error)
    # Keys and values, of at most four bytes each.
    element = 2 if "float16" in row.model else 4
    result.cache_bytes = 2 * _LAYERS * _WIDTH // _HEADS * _KV_HEADS * tokens * element
    result.file_bytes = path.stat().st_size
    return result
