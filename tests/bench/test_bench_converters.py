"""Tests the cache of converted models, with a stand-in for the converter."""

import pytest

from bench import converters
from bench.processes import BenchError


@pytest.fixture
def convert(tmp_path, monkeypatch):
    def run(program):
        monkeypatch.setattr(converters, "_MNN_CONVERTER", program)
        monkeypatch.setattr(converters.importlib.metadata, "version", lambda _: "1.0")
        return converters.model_for("mnn", tmp_path / "tiny.onnx")

    return run


def test_a_model_is_converted_once(convert):
    folder = convert("import sys; open(sys.argv[-1], 'w').write('converted')")
    assert convert("raise SystemExit(1)") == folder
    assert (folder / "model.mnn").read_text() == "converted"


def test_a_failed_conversion_gives_its_reason_and_leaves_nothing(convert, tmp_path):
    with pytest.raises(BenchError, match=r"converter failed: no such operator$"):
        convert("print('starting'); print('no such operator')")
    assert not list(tmp_path.iterdir())
