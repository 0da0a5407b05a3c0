"""Loads `lanner serve` with many clients, checks every reply, and prints rates and latencies."""

import argparse
import asyncio
import contextlib
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import lanner
from bench.models import ensure_model

CLIENTS = 32


@dataclass(frozen=True)
class Server:
    process: "subprocess.Popen[str]"
    http: str
    grpc: str

    def resident_bytes(self) -> int:
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")


@contextlib.contextmanager
def start_server(*words: object) -> Iterator[Server]:
    """Serve on free ports of the loopback, with the command in $LANNER_BUILD."""
    command = [
        Path(os.environ["LANNER_BUILD"], "bin", "lanner").absolute(),
        "serve",
        *map(str, words),
    ]
    with subprocess.Popen(
        [*map(str, command), "--http-port", "0", "--grpc-port", "0"],
        env=os.environ | {"LANNER_PYTHON": sys.executable},
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert process.stdout
            found = re.search(r"http://(\S+) and gRPC (\S+)", process.stdout.readline())
            assert found, "the server did not start"
            yield Server(process, found[1], found[2])
        finally:
            process.kill()


@dataclass(frozen=True)
class Load:
    latencies: list[float]
    seconds: float
    growth: int  # Of the server's resident bytes, over the last three quarters.


async def _talk(server: Server, protocol: str, cases: Sequence[Any], until: float) -> list[float]:
    """One client, with cases of its own, so that another's reply would be a wrong one."""
    import tritonclient.grpc.aio
    import tritonclient.http.aio
    from tritonclient.utils import np_to_triton_dtype

    module = tritonclient.grpc.aio if protocol == "grpc" else tritonclient.http.aio
    latencies: list[float] = []
    async with module.InferenceServerClient(getattr(server, protocol)) as client:
        while (began := time.perf_counter()) < until:
            feeds, name, expected = cases[len(latencies) % len(cases)]
            inputs = [
                module.InferInput(
                    key, list(array.shape), np_to_triton_dtype(array.dtype)
                ).set_data_from_numpy(array)
                for key, array in feeds.items()
            ]
            reply = await client.infer("model", inputs)
            latencies.append(time.perf_counter() - began)
            found = reply.as_numpy(name)
            assert found.shape == expected.shape
            assert np.abs(found - expected).max() <= 1e-4 * np.abs(expected).max()
    return latencies


def load(server: Server, protocol: str, cases: Sequence[Any], seconds: float) -> Load:
    """Each case is feeds, an output's name and its value. A lost or wrong reply is an exception."""

    async def run() -> Load:
        began = time.perf_counter()
        talks = (
            _talk(server, protocol, cases[at::CLIENTS], began + seconds) for at in range(CLIENTS)
        )
        everyone = asyncio.gather(*talks)
        await asyncio.sleep(seconds / 4)
        warm = server.resident_bytes()
        latencies = [each for own in await asyncio.wait_for(everyone, seconds + 60) for each in own]
        return Load(latencies, time.perf_counter() - began, server.resident_bytes() - warm)

    return asyncio.run(run())


def _sentences(path: Path) -> list[Any]:
    session, generator = lanner.InferenceSession(path), np.random.default_rng(0)
    cases = []
    for ids in generator.integers(2000, 30000, (4 * CLIENTS, 1, 16)):
        feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        cases.append((feeds, "last_hidden_state", session.run(None, feeds)[0]))
    return cases


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.serving", description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="for each row")
    seconds, path = parser.parse_args().seconds, ensure_model("minilm")
    cases = _sentences(path)
    print("| Protocol | `--max-batch` | Requests a second | p50, ms | p99, ms | Growth, MB |")
    print("|---|---:|---:|---:|---:|---:|")
    for protocol, title in (("grpc", "gRPC"), ("http", "REST, binary")):
        for most in (1, CLIENTS):
            with start_server(f"model={path}", "--max-batch", most) as server:
                found = load(server, protocol, cases, seconds)
            p50, p99 = 1e3 * np.percentile(found.latencies, [50, 99])
            rate, growth = len(found.latencies) / found.seconds, found.growth / 1e6
            print(
                f"| {title} | {most} | {rate:.0f} | {p50:.0f} | {p99:.0f} | {growth:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
