"""Tuning, and the file that keeps its results."""

import json
import os
import struct
import subprocess

import numpy as np
import onnx
import pytest

from tests import support
from tests.devices import toys
from tests.passes.rewriting import build


def leaky(alpha=0.5):
    return build("float[n] x", f"y = LeakyRelu<alpha={alpha}>(x)")


def algorithm(session, size=4):
    """Run, and name the algorithm. Left to itself, the toy chooses "slow"."""
    x = np.arange(size, dtype=np.float32) - 2
    np.testing.assert_array_equal(session.run(None, {"x": x})[0][2:], x[2:])
    return support.steps(session, {"x": x})[1]["kernel"]


def cached(path, size=4, alpha=0.5, **settings):
    return algorithm(
        toys.session(leaky(alpha), threads=1, settings={"cache": path, **settings}), size
    )


def framed(body, version=1):
    """Make a cache file as src/device/cache.h describes it."""
    content = b"LNRCACHE" + struct.pack("<Q", version) + body
    checksum = 0xCBF29CE484222325
    for byte in content:
        checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
    return content + struct.pack("<Q", checksum) + b"LNRCACHE"


def start(model, path, size, *flags, driver="1"):
    arguments = ["profile", model, "--dim", f"n={size}", "--threads", "1", "--json"]
    arguments += ["--plugin", toys.PLUGIN, "--device", "toy", "--cache", path, *flags]
    return subprocess.Popen(
        [support.COMMAND, *arguments],
        stdout=subprocess.PIPE,
        env=os.environ | {"TOY_DRIVER": driver},
    )


def finish(process):
    output, _ = process.communicate()
    assert process.returncode == 0
    return json.dumps(json.loads(output))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "lanner.cache"


@pytest.fixture
def model(tmp_path):
    onnx.save(leaky(), tmp_path / "leaky.onnx")
    return tmp_path / "leaky.onnx"


def test_algorithms_are_timed_only_on_request_and_once_for_a_shape():
    assert algorithm(toys.session(leaky())) == "slow"
    assert algorithm(toys.session(leaky(), settings={"algorithm": "quick"})) == "quick"
    session = toys.session(leaky(), settings={"tune": "on"})
    assert [algorithm(session, size) for size in (4, 5)] == ["quick", "quick"]
    assert toys.calls(algorithm, session, 4).count("K") == 2


def test_a_winner_is_kept_for_just_what_was_timed(path):
    assert cached(path, tune="on") == "quick"
    written = path.read_bytes()
    assert cached(path) == "quick"
    assert cached(path, size=5) == "slow"
    assert cached(path, alpha=0.25) == "slow"
    assert cached(path, device_id=1) == "slow"
    assert cached(path, precision="low") == "slow"
    assert path.read_bytes() == written


def test_another_driver_makes_it_stale(model, path):
    assert "quick" in finish(start(model, path, 4, "--tune"))
    assert '"slow"' in finish(start(model, path, 4, driver="2"))
    assert '"quick"' in finish(start(model, path, 4))


def write_winner(path, winner):
    key = (
        b"toy\nFirst toy\n1\nalgorithm\nthreads=1\nLeakyRelu"
        b"\nfloat32 4, 1,\nfloat32 4, 1,\nalpha=0000003f"
    )
    path.write_bytes(framed(struct.pack("<QQ", len(key), len(winner)) + key + winner))


def test_a_file_of_version_1_is_read(path):
    write_winner(path, b"quick")
    assert cached(path) == "quick"


def test_a_winner_that_is_no_longer_offered_is_timed_again(path):
    write_winner(path, b"gone")
    assert cached(path) == "slow"
    assert cached(path, tune="on") == "quick"
    assert cached(path) == "quick"


def test_a_damaged_file_is_ignored_and_replaced(path):
    cached(path, tune="on")
    whole = path.read_bytes()
    flipped = [
        whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in (0, 9, 17, 60, len(whole) - 1)
    ]
    cut = [whole[:size] for size in (0, 3, 20, len(whole) - 1)]
    for damaged in [*flipped, *cut, framed(struct.pack("<QQ", 2**64 - 1, 2) + b"ab")]:
        path.write_bytes(damaged)
        assert cached(path) == "slow"
        assert cached(path, tune="on") == "quick"
        assert path.read_bytes() == whole


@pytest.mark.parametrize(
    ("content", "words"), [(b"someone's model", "not a cache"), (framed(b"?", 2), "a later Lanner")]
)
def test_a_file_that_is_not_ours_is_left_alone(path, content, words):
    path.write_bytes(content)
    with pytest.warns(UserWarning, match=words):
        assert cached(path, tune="on") == "quick"
    assert path.read_bytes() == content


def test_a_missing_folder_is_a_warning(path):
    with pytest.warns(UserWarning, match="cannot be written"):
        assert cached(path / "within", tune="on") == "quick"


def test_concurrent_writers_lose_nothing(model, path):
    sizes = range(3, 11)
    for process in [start(model, path, size, "--tune") for size in sizes]:
        finish(process)
    assert {cached(path, size) for size in sizes} == {"quick"}
    assert sorted(os.listdir(path.parent)) == [path.name, model.name]


def test_tuning_the_gpu_kernels_keeps_their_values(path):
    body = """
        c = Conv<pads=[1,1,1,1]>(x, $(8,4,3,3), $(8)) r = Relu(c) s = Softmax(r)
        t = Slice(s, $[-1], $[0], $[2], $[-1]) y = MatMul(t, $(9,5))
    """
    network = build("float[2,4,7,9] x", body)
    feeds = {"x": np.random.default_rng(0).normal(0, 1, (2, 4, 7, 9)).astype(np.float32)}
    (expected,) = support.session(network).run(None, feeds)
    kernels = []
    for settings in ({"tune": "on", "cache": path}, {"cache": path}):
        session = support.session(
            network, support.DEVICE_PROVIDER, fallback=False, settings=settings
        )
        support.assert_close(session.run(None, feeds)[0], expected)
        kernels.append([step["kernel"] for step in support.steps(session, feeds)])
    assert kernels[0] == kernels[1]
    assert b"\nprogram\n" in path.read_bytes()
