"""The examples do their jobs."""

import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import pytest
import sklearn.datasets

from bench.cluster import isolated
from bench.models import ensure_model

EXAMPLES = Path(__file__).parents[2] / "examples"


def output_of(name, *words):
    assert len((EXAMPLES / name).read_text().splitlines()) < 50
    return subprocess.check_output([sys.executable, EXAMPLES / name, *words], text=True)


@pytest.mark.heavy
def test_a_photo_is_classified():
    photo = Path(sklearn.datasets.__file__).with_name("images") / "china.jpg"  # The Summer Palace.
    assert "palace" in output_of("classify_photo.py", ensure_model("resnet18"), photo)


@pytest.mark.slow
def test_a_sentence_is_found_by_its_meaning(tmp_path):
    lines = ["Shares fell on Monday.", "", "The puppy chewed a slipper.", "Rain is due tomorrow."]
    (tmp_path / "lines.txt").write_text("\n".join(lines))
    found = output_of("search.py", tmp_path / "lines.txt", "my dog ruined some footwear")
    assert found.splitlines()[0].endswith(lines[2])


@pytest.mark.slow
def test_a_line_is_spoken(tmp_path):
    output_of("speak.py", "The falcon hunts, early in the morning.", tmp_path / "line.wav")
    with wave.open(str(tmp_path / "line.wav")) as file:
        sound = np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768
        assert 1.5 < len(sound) / file.getframerate() < 5
    loudness = np.sqrt(np.square(sound[: len(sound) // 512 * 512]).reshape(-1, 512).mean(1))
    assert loudness.max() > 0.05 > 10 * loudness.min()  # Syllables, and gaps between them.


@pytest.mark.heavy
def test_a_cluster_gives_what_one_process_does_even_if_a_worker_is_killed():
    assert isolated([sys.executable, "-m", "bench.cluster", "--isolated", "check"]) == 0


GRANTED = """
import sys, numpy as np, ray
from lanner.ray import Predictor

class Telling(Predictor):
    def __call__(self, batch):
        threads = self.session.get_session_options().intra_op_num_threads
        return super().__call__(batch) | {"threads": np.full(len(batch["id"]), threads)}

ray.init("local", num_cpus=4, include_dashboard=False, _node_ip_address="127.0.0.1")
image = np.load("examples/digits/sample.npy")[0].astype(float)
(row,) = ray.data.from_items([{"id": 5, "pixels": image}]).map_batches(
    Telling, fn_constructor_args=["examples/digits/digits.onnx"], num_cpus=3,
    fn_constructor_kwargs={"columns": {"image": "pixels"}},
    compute=ray.data.ActorPoolStrategy(size=1),
).take_all()
assert (row.pop("id"), row.pop("threads"), row.pop("probabilities").argmax(), row) == (5, 3, 7, {})
"""


@pytest.mark.slow
def test_a_predictor_takes_the_cpus_that_it_was_granted():
    assert isolated([sys.executable, "-c", GRANTED]) == 0
