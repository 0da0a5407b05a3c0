"""Tests the rows and the calls that they make, on a session that only records them."""

import numpy as np
import pytest

from bench.models import MODELS
from bench.processes import BenchError
from bench.rows import ROWS, TABLES, select_rows
from bench.workloads import Generation, Listening, NextToken


class CountingDecoder:
    """Predicts that each token is followed by the next one up."""

    def __init__(self):
        self.calls = []

    def input_shapes(self):
        return {"input_ids": ["batch", "length"], "past_key_values.0.key": ["batch", 3, "past", 4]}

    def takes_halves(self):
        return False

    def run(self, feeds):
        self.calls.append(feeds)
        length = feeds["attention_mask"].shape[1]
        return {
            "logits": np.eye(10, dtype=np.float32)[(feeds["input_ids"] + 1) % 10],
            "present.0.key": np.zeros((1, 3, length, 4), dtype=np.float32),
        }


def test_generation_feeds_back_tokens_and_cache_then_starts_over():
    session = CountingDecoder()
    step = Generation(prompt=(1, 2), new_tokens=3).start()
    assert [step(session)["token"].item() for _ in range(4)] == [3, 4, 5, 3]
    calls = session.calls
    assert [call["position_ids"].tolist() for call in calls] == [[[0, 1]], [[2]], [[3]], [[0, 1]]]
    assert [call["past_key_values.0.key"].shape[2] for call in calls] == [0, 2, 3, 0]


def test_next_token_fills_the_cache_once_then_repeats_one_call():
    session = CountingDecoder()
    step = NextToken(text=(1, 2, 3), past_length=4).start()
    assert [step(session)["logits"].argmax() for _ in range(2)] == [3, 3]
    calls = session.calls
    assert [call["input_ids"].tolist() for call in calls] == [[[1, 2, 3, 1]], [[2]], [[2]]]
    assert [call["position_ids"].tolist() for call in calls[1:]] == [[[4]], [[4]]]
    assert [call["past_key_values.0.key"].shape[2] for call in calls] == [0, 4, 4]


def test_listening_carries_the_state_and_the_end_of_the_audio():
    calls = []

    class Listener:
        def run(self, feeds):
            calls.append(feeds)
            return {"stateN": feeds["state"] + 1}

    step = Listening(8000).start()
    assert [step(Listener())["stateN"].max() for _ in range(3)] == [1, 2, 3]
    assert calls[1]["input"].shape == (1, 32 + 256)
    np.testing.assert_array_equal(calls[1]["input"][:, :32], calls[0]["input"][:, -32:])


def test_varying_row_gives_each_engine_the_same_lengths_without_repeats():
    (row,) = select_rows(["minilm-varying"])
    streams = []
    for _ in range(2):
        session = CountingDecoder()
        step = row.workload.start()
        for _ in range(200):
            step(session)
        streams.append([call["input_ids"].shape[1] for call in session.calls])
    assert streams[0] == streams[1]
    assert len(set(streams[0])) == 200


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_rows_are_well_formed(row):
    assert row.model in MODELS
    assert row.workload.checked_steps >= 2
    assert row.workload.checked_steps % row.workload.steps_per_run == 0


def test_rows_are_selected_by_name_or_model():
    names = [row.name for row in select_rows(["minilm", "resnet18"])]
    lengths = ["minilm-16", "minilm-128", "minilm-512"]
    assert names == ["resnet18", *lengths, "minilm-batch", "minilm-varying"]
    assert [row.name for row in select_rows(["smollm2"])] == ["smollm2"]
    assert select_rows([]) == list(ROWS)
    assert [row for table in TABLES for row in select_rows([table.name])] == list(ROWS)
    assert len(select_rows(["core"])) == 14
    with pytest.raises(BenchError, match="no table, row or model is named resnet19"):
        select_rows(["resnet19"])
