"""Runs the example for Ray on two local nodes: `python -m bench.cluster check` or `race`.

By default Ray asks cloud metadata services where it is, reports its use, and finds its address by
way of a public resolver. So it is started only with all three switched off, and in a network
namespace that has nothing but loopback.
"""

import argparse
import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bench.processes import REPOSITORY

_WORDS = ("the", "a", "falcon", "river", "hunts", "quiet", "city", "over", "stone", "light", "old")


def isolated(command: list[str]) -> int:
    """Run a command where Ray can reach nothing, once the example's model is in the hub's cache."""
    from huggingface_hub import constants, hf_hub_download

    for name in ("onnx/model.onnx", "tokenizer.json"):
        hf_hub_download("Xenova/all-MiniLM-L6-v2", name)
    with tempfile.TemporaryDirectory(prefix="ray") as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")
        paths = [str(REPOSITORY), *filter(None, [os.environ.get("PYTHONPATH")])]
        switches = {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "HF_HUB_CACHE": constants.HF_HUB_CACHE,
            "HF_HUB_OFFLINE": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "PYTHONPATH": os.pathsep.join(paths),
        }
        unshare = ["unshare", "--net", *["--map-root-user"] * (os.geteuid() != 0)]
        start = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        words = ["timeout", "900", *unshare, *start, *command]
        return subprocess.run(words, cwd=REPOSITORY, env=os.environ | switches).returncode


@contextlib.contextmanager
def _two_nodes() -> Iterator[str]:
    import ray
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 1 << 29}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    try:
        cluster.add_node(**node)
        ray.init(cluster.address)
        yield cluster.address
    finally:
        ray.shutdown()
        cluster.shutdown()


def _write_texts(path: Path, count: int) -> list[str]:
    import pyarrow
    import pyarrow.parquet

    generator = np.random.default_rng(0)
    texts = [" ".join(generator.choice(_WORDS, generator.integers(4, 40))) for _ in range(count)]
    pyarrow.parquet.write_table(pyarrow.table({"id": range(count), "text": texts}), path)
    return texts


def _read(folder: Path) -> dict[str, Any]:
    import pyarrow.parquet

    rows = pyarrow.parquet.read_table(folder).sort_by("id").to_pylist()
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _kill_a_worker_midway(job: "subprocess.Popen[bytes]", output: Path) -> None:
    import ray

    while not any(output.glob("*.parquet")):
        assert job.poll() is None, "the job ended before it wrote anything"
        time.sleep(0.05)
    actors = ray._private.state.actors().values()
    workers = [
        each for each in actors if "Embedder" in each["ActorClassName"] and each["State"] == "ALIVE"
    ]
    assert len({each["Address"]["NodeID"] for each in workers}) == 2, workers
    os.kill(workers[0]["Pid"], signal.SIGKILL)


def _check(folder: Path) -> None:
    from examples.embed_on_ray import Embedder, download

    texts = _write_texts(folder / "texts.parquet", 2000)
    expected = Embedder(*download())({"text": texts})["embedding"]
    script = [sys.executable, "examples/embed_on_ray.py", str(folder / "texts.parquet")]
    with _two_nodes() as address:
        for name in ("whole", "after a kill"):
            with subprocess.Popen([*script, str(folder / name), address]) as job:
                if name == "after a kill":
                    _kill_a_worker_midway(job, folder / name)
                    assert len(list((folder / name).iterdir())) < len(
                        list((folder / "whole").iterdir())
                    )
            assert job.returncode == 0
            found = _read(folder / name)
            assert found["id"].tolist() == list(range(len(texts)))
            assert np.array_equal(found["embedding"], expected)
            print(f"The output is that of one process: {name}")


def _timed_embedder() -> Any:
    from examples.embed_on_ray import Embedder

    class Timed(Embedder):
        def __call__(self, batch: Mapping[str, Any]) -> dict[str, Any]:
            began, count = time.time(), len(batch["text"])
            embedded = super().__call__(batch)
            return embedded | {"began": np.full(count, began), "ended": np.full(count, time.time())}

    return Timed


def _embed_plainly(texts: list[str]) -> tuple[float, float]:
    from examples.embed_on_ray import download

    result = _timed_embedder()(*download())({"text": texts})
    return result["began"][0], result["ended"][0]


def _race(folder: Path, count: int) -> None:
    """The plain processes run before and after, since a shared machine's speed drifts."""
    from examples.embed_on_ray import embed

    texts = _write_texts(folder / "texts.parquet", count)
    os.environ["OMP_NUM_THREADS"] = "1"

    def plain_rate() -> float:
        with multiprocessing.get_context("spawn").Pool(2) as pool:
            began, ended = zip(*pool.map(_embed_plainly, [texts[::4], texts[1::4]]), strict=True)
        return float(count / 2 / (max(ended) - min(began)))

    before = plain_rate()
    with _two_nodes():
        began = time.time()
        embed(str(folder / "texts.parquet"), str(folder / "out"), _timed_embedder())
        whole = time.time() - began
        found = _read(folder / "out")
    plain, working = (before + plain_rate()) / 2, found["ended"].max() - found["began"].min()
    print(f"Two plain processes: {plain:.0f} texts a second")
    print(f"Two workers on Ray: {count / working:.0f}, which is {count / working / plain:.2f}×")
    print(f"Starting and ending the job takes another {whole - working:.1f} s")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.cluster", description=__doc__)
    parser.add_argument("task", choices=["check", "race"])
    parser.add_argument("--texts", type=int, default=12288, help="in the race")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.isolated:
        return isolated([sys.executable, "-m", "bench.cluster", "--isolated", *sys.argv[1:]])
    with tempfile.TemporaryDirectory() as folder:
        _check(Path(folder)) if arguments.task == "check" else _race(Path(folder), arguments.texts)
    return 0


if __name__ == "__main__":
    sys.exit(main())
